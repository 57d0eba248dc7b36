#!/usr/bin/env bash
# What tpu.sh runs on each worker: install, start COMMAND BUCKET ARGUMENTS..., logs, verdict or stop.
# The trainer outlives the connection, and any action may be repeated, as gcloud does when SSH drops.
set -euo pipefail
mkdir -p ~/hygene
cd ~/hygene

running() { ! flock --shared --nonblock lock true; }

action=$1
shift
if [[ $action == install || $action == start ]] && running; then
  echo "A trainer is running here already; it keeps its code and arguments." >&2
  exit
fi
case $action in
  install)
    rm -f status
    trap 'echo 1 >status' ERR
    rm -rf code && mkdir code && tar -xzf ~/hygene.tar.gz -C code
    python3 -m pip install --quiet --user uv # The TPU images' own Python is too old for JAX.
    python3 -m uv venv --quiet --allow-existing --python 3.14 venv
    python3 -m uv pip install --quiet --python venv/bin/python --requirements code/requirements.txt 'jax[tpu]'
    ;;
  start)
    command=$1 kept=$2
    shift 2
    exec 9>lock
    flock 9
    rm -rf status stopped code/out
    trap '' HUP
    (
      env --chdir=code "$PWD/venv/bin/python" -m "hygene_jax.$command" --cluster=gcetpu "$@" 9>&- &
      echo $! >pid
      status=0
      wait $! || status=$?
      # Only process 0 writes, and it may be on any worker.
      if [[ $status == 0 && -n $kept && -d code/out ]]; then
        gcloud storage cp --recursive code/out/* "$kept" || status=1
      fi
      echo "$status" >status
    ) </dev/null >>log 2>&1 &
    ;;
  logs)
    flock --shared lock true &
    tail --follow --lines=20 --sleep-interval=0.1 --pid=$! log
    if [[ -e stopped ]]; then exit 130; fi
    status=$(cat status 2>/dev/null) || status=137 # No status: the machine went down under the trainer.
    exit "$status"
    ;;
  verdict) # 100 plus the status, if that tells of an error which another try would only repeat.
    case $(cat status 2>/dev/null) in 1) exit 101 ;; 2) exit 102 ;; esac
    ;;
  stop)
    if running; then
      touch stopped
      kill -TERM "$(cat pid)"
      flock --shared lock true
    fi
    ;;
esac
