#!/bin/bash
# Works on the node's own disk, and copies the results back however it ends.
#SBATCH --mem=50M
#SBATCH --output=history.log
#SBATCH --open-mode=append

work=$(mktemp -d "${TMPDIR:-/tmp}/job-$SLURM_JOB_ID.XXXX")
trap 'cp -r "$work/out" "$SLURM_SUBMIT_DIR/out-$SLURM_JOB_ID"; rm -r "$work"' EXIT
cp numbers.txt "$work" && cd "$work" && mkdir out || exit
wc -l <numbers.txt >out/count
echo "giving up"
exit 3
