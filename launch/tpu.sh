#!/usr/bin/env bash
# Trains on a Cloud TPU pod slice, and resumes after preemption.
#   export TPU_NAME=hygene TPU_ZONE=us-west4-a TPU_TYPE=v5litepod-16 TPU_RUNTIME=v2-alpha-tpuv5-lite
#   launch/tpu.sh run --config=configs/sbm.py --workdir=gs://BUCKET/sbm; launch/tpu.sh delete
# Optional variables: TPU_SPOT=1, TPU_RESTARTS (20), TPU_POLL_SECONDS (30), HYGENE_COMMAND (train; or sample).
set -euo pipefail

usage="usage: $0 [--dry-run] run|start ARGUMENTS...
       $0 [--dry-run] create|install|logs|stop|delete"
root=$(cd "$(dirname "$0")/.." && pwd)
poll_seconds=${TPU_POLL_SECONDS:-30}
dry_run=false
if [[ ${1:-} == --dry-run ]]; then dry_run=true; shift; fi

die() { echo "$1" >&2; exit 2; }
call() { if $dry_run; then printf '%q ' "$@"; echo; else "$@"; fi; }
tpus() { call gcloud compute tpus "$@" "--zone=$TPU_ZONE" --quiet; }
on_workers() {
  tpus tpu-vm ssh "$TPU_NAME" --worker=all "--command=$(printf '%q ' bash tpu_worker.sh "$@")"
}

# A call to the API that fails once must not leave a slice without its supervisor.
retry() {
  local tries
  for ((tries = 1; tries < 10; tries++)); do
    "$@" && return
    sleep "$poll_seconds"
  done
  "$@"
}

# Prints nothing if there is no such resource. Unlike `describe`, `list` fails only on a real error.
listed_state() {
  local listing
  $dry_run && return
  listing=$(tpus queued-resources list '--format=value(name.basename(),state.state)') || return
  awk -v name="$TPU_NAME" '$1 == name { print $2 }' <<<"$listing"
}
state() { retry listed_state; }

# A call that reports a failure may have had its effect all the same.
delete_once() {
  local current
  tpus queued-resources delete "$TPU_NAME" --force || { current=$(listed_state) && [[ -z $current ]]; }
}
delete() { retry delete_once; }
request_once() { tpus "$@" || [[ -n $(listed_state) ]]; }

create() {
  local current request=(queued-resources create "$TPU_NAME" "--node-id=$TPU_NAME"
    "--accelerator-type=${TPU_TYPE:?such as v5litepod-16}" "--runtime-version=${TPU_RUNTIME:?for that type}")
  if [[ ${TPU_SPOT:-} == 1 ]]; then request+=(--spot); fi
  current=$(state)
  while [[ $current == SUSPENDING || $current == DELETING ]]; do sleep "$poll_seconds"; current=$(state); done
  # A preempted slice cannot be restarted, only requested anew.
  if [[ $current == SUSPENDED || $current == FAILED ]]; then delete; current=; fi
  if [[ -z $current ]]; then retry request_once "${request[@]}"; fi
  until $dry_run; do
    current=$(state)
    echo "$TPU_NAME is ${current:-gone}" >&2
    case $current in
      ACTIVE) break ;;
      SUSPENDED) delete; retry request_once "${request[@]}" ;;
      FAILED | "") die "see: gcloud compute tpus queued-resources describe $TPU_NAME --zone=$TPU_ZONE" ;;
    esac
    sleep "$poll_seconds"
  done
}

# Once per call of this script, so that a resumed run gets the code that it started with.
pack() {
  local paths=(hygene_jax configs requirements.txt)
  if [[ -d $root/data ]]; then paths+=(data); fi
  scratch=$(mktemp -d)
  trap 'rm -r "$scratch"' EXIT
  call tar -czhf "$scratch/hygene.tar.gz" -C "$root" --exclude=__pycache__ "${paths[@]}"
}

install() {
  tpus tpu-vm scp "$scratch/hygene.tar.gz" "$root/launch/tpu_worker.sh" "$TPU_NAME:~/" --worker=all &&
    on_workers install
}

value_of() {
  local flag=$1 argument previous=''
  shift
  for argument; do
    if [[ $argument == "$flag"=* || $previous == "$flag" ]]; then value=${argument#"$flag"=}; fi
    previous=$argument
  done
}

# The workers' disks go with the TPU, so all that is to be kept must reach a bucket.
plan_job() {
  local value='' command=${HYGENE_COMMAND:-train} kept=''
  value_of --workdir "$@"
  [[ $value == gs://?* ]] || die "give --workdir=gs://BUCKET/PATH: the workers' disks go with the TPU"
  if [[ $command == sample ]]; then
    kept=${value%/}/samples-$(printf '%(%Y%m%d-%H%M%S)T' -1)/ value=''
    value_of --output "$@"
    [[ $value == out/?* && $value != *..* ]] || die "give --output=out/NAME, which is copied into the workdir"
    echo "The samples will be copied to $kept" >&2
  fi
  job=("$command" "$kept" "$@")
}

run() {
  local restarts status current verdict
  for ((restarts = 0; ; restarts++)); do
    create
    install && on_workers start "$@" && on_workers logs && return
    status=$?
    if ((status == 130)); then return "$status"; fi
    sleep "$poll_seconds" # The state takes a moment to show a preemption.
    current=$(state)
    case $current in "" | DELETING) return "$status" ;; esac
    # That status may be gcloud's, or that of a process which another took down, so ask all workers.
    verdict=0
    if [[ $current == ACTIVE ]]; then on_workers verdict || verdict=$?; fi
    if ((verdict == 101 || verdict == 102)); then return $((verdict - 100)); fi
    if ((restarts >= ${TPU_RESTARTS:-20})); then return "$status"; fi
    echo "Interrupted with status $status; resuming." >&2
  done
}

action=${1:-}
case $action:$# in run:* | start:* | create:1 | install:1 | logs:1 | stop:1 | delete:1) shift ;; *) die "$usage" ;; esac
: "${TPU_NAME:?a name for the slice}" "${TPU_ZONE:?such as us-west4-a}"
case $action in
  run) plan_job "$@"; pack; run "${job[@]}" ;;
  start) plan_job "$@"; on_workers start "${job[@]}" ;;
  install) pack; install ;;
  logs | stop) on_workers "$action" ;;
  create | delete) "$action" ;;
esac
