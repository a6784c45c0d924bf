#!/bin/sh
# The release gate as a job array. From the checkout, on a shared file system, with offcheck,
# offemit and offgpu on PATH:
#
#   job=$(sbatch --parsable ci/slurm.sbatch --asan-candidate PATH)
#   job=${job%%;*}    # On a federated cluster, the answer is `ID;CLUSTER`.
#   sbatch --wait --dependency="afterany:$job" \
#     --wrap "offcheck merge gate-$job/*.json --report gate-$job.html"
#
# Arguments go to `offcheck gate`. Any array 1-N will do. Each job has a folder of its own, so that
# an earlier job's report cannot stand in for a shard that died.

#SBATCH --job-name=offcheck-gate
#SBATCH --array=1-8
#SBATCH --cpus-per-task=4
#SBATCH --mem-per-cpu=2G
#SBATCH --time=01:00:00

set -eu
exec offcheck gate "$@" \
  --shard "$SLURM_ARRAY_TASK_ID/$SLURM_ARRAY_TASK_MAX" \
  --jobs "$SLURM_CPUS_PER_TASK" \
  --report "gate-$SLURM_ARRAY_JOB_ID/$SLURM_ARRAY_TASK_ID.json"
