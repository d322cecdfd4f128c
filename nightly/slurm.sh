#!/usr/bin/env bash
#SBATCH --job-name=backedge
#SBATCH --array=1-16
#SBATCH --cpus-per-task=8
#SBATCH --time=4:10:00
#SBATCH --signal=B:TERM@120
#SBATCH --requeue
#
# One campaign as a Slurm array, and a second job that merges it:
#
#   job=$(sbatch --parsable nightly/slurm.sh shard results --llvm ~/llvm/build)
#   sbatch --array=1 --dependency="afterany:$job" nightly/slurm.sh merge results --known triaged
#
# What follows the folder goes to `backedge fuzz` or `backedge merge`. The array's job number is the
# seed, so a task that is requeued resumes. Give each campaign its own folder.
set -euo pipefail
step=${1:?give a step: shard or merge}
results=${2:?give a folder for the results}
shift 2

case $step in
  shard)
    exec backedge fuzz --seed "$SLURM_ARRAY_JOB_ID" --shard "$SLURM_ARRAY_TASK_ID/$SLURM_ARRAY_TASK_COUNT" \
      --jobs "${SLURM_CPUS_PER_TASK:-1}" --time "${FUZZ_TIME:-4h}" --out "$results/shard-$SLURM_ARRAY_TASK_ID" "$@"
    ;;
  merge)
    status=0
    backedge merge "$results"/shard-* --out "$results/merged" --fail-on error "$@" || status=$?
    backedge report "$results/merged"
    exit "$status"
    ;;
  *)
    echo "unknown step $step: give shard or merge" >&2
    exit 2
    ;;
esac
