#!/usr/bin/env bash
# Trains on multi-GPU nodes, and requeues itself to carry on past the time limit.
#   sbatch --nodes=2 launch/slurm.sh --config=configs/sbm.py --workdir=/shared/runs/sbm
# Options given to sbatch override those below. Keep tasks and GPUs per node equal: JAX gives each task
# the GPU numbered like itself. Optional variable: PYTHON (python). Dry run: launch/slurm.sh --dry-run ...
#SBATCH --job-name=hygene
#SBATCH --nodes=1
#SBATCH --ntasks-per-node=4
#SBATCH --gpus-per-node=4
#SBATCH --cpus-per-task=8
#SBATCH --time=04:00:00
#SBATCH --signal=TERM@300
#SBATCH --requeue
#SBATCH --open-mode=append
set -euo pipefail

dry_run=false
if [[ ${1:-} == --dry-run ]]; then dry_run=true; shift; fi

# Some Slurm versions do not pass --cpus-per-task on to srun. Tasks end by themselves when one fails;
# if Slurm ended them, their status could be taken for the time limit's.
command=(srun --label --kill-on-bad-exit=0 "--cpus-per-task=${SLURM_CPUS_PER_TASK:-8}"
  "${PYTHON:-python}" -m "hygene_jax.${HYGENE_COMMAND:-train}" --cluster=slurm "$@")
if $dry_run; then
  printf '%q ' "${command[@]}"; echo
  exit
fi
: "${SLURM_JOB_ID:?submit this script with sbatch}"

status=0
"${command[@]}" || status=$?
# 143 means saved on SIGTERM. The warning signal spares this shell, whereas scancel ends it before here.
if ((status == 143)); then scontrol requeue "$SLURM_JOB_ID"; fi
exit "$status"
