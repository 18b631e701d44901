#!/bin/bash
# Runs several programs side by side, in a subfolder.
#SBATCH --nodes=1 --ntasks=2 --mem-per-cpu=20M
#SBATCH --chdir=logs
#SBATCH --output=steps.out

for part in a b; do
  srun --exact --ntasks=1 cp "$SLURM_SUBMIT_DIR/numbers.txt" "part-$part" 2>/dev/null &
done
wait
echo "in $PWD, submitted from $SLURM_SUBMIT_DIR"
