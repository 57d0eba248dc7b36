#!/usr/bin/env bash
# Trains as several CPU processes on this machine, joined over loopback: a rehearsal for a cluster.
#   launch/local.sh 2 2 --config=configs/tree.py:smoke --workdir=runs/two
# Optional variables: PYTHON (python), PORT (a free one), HYGENE_COMMAND (train; or sample).
set -euo pipefail

dry_run=false
if [[ ${1:-} == --dry-run ]]; then dry_run=true; shift; fi
if [[ ! ${1:-} =~ ^[1-9][0-9]*$ || ! ${2:-} =~ ^[1-9][0-9]*$ ]]; then
  echo "usage: $0 [--dry-run] PROCESSES DEVICES_EACH TRAINING_ARGUMENTS..." >&2
  exit 2
fi
processes=$1 devices=$2
shift 2
python=${PYTHON:-python}
port=${PORT:-$("$python" -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])')}

pids=()
stop_all() { kill -TERM ${pids[@]+"${pids[@]}"} 2>/dev/null || true; }
trap stop_all INT TERM

for ((id = 0; id < processes; id++)); do
  command=("$python" -m "hygene_jax.${HYGENE_COMMAND:-train}" "--coordinator=127.0.0.1:$port" "--process-count=$processes"
    "--process-id=$id" "--cpu-devices=$devices" "$@")
  if $dry_run; then
    printf '%q ' "${command[@]}"; echo
  else
    "${command[@]}" &
    pids+=($!)
  fi
done

# The first failure stops the rest and gives the exit status. This polls, as macOS's bash lacks `wait -n`.
status=0
while ((${#pids[@]})); do
  sleep 0.1 || true
  for id in "${!pids[@]}"; do
    if kill -0 "${pids[id]}" 2>/dev/null; then continue; fi
    ended=0
    wait "${pids[id]}" || ended=$?
    unset 'pids[id]'
    if ((ended && !status)); then status=$ended; stop_all; fi
  done
done
exit "$status"
