#!/bin/bash
# Does one step, and submits itself for the next.
#SBATCH --mem=50M
#SBATCH --dependency=singleton

step=$(($(cat step 2>/dev/null || echo 0) + 1))
echo "$step" >step
echo "step $step of $SLURM_JOB_NAME"
if ((step < 2)); then
  sbatch "$SLURM_JOB_NAME"
fi
