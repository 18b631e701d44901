#!/bin/bash
#SBATCH -J lines
#SBATCH -o logs/%x_%A_%3a.out
#SBATCH -e logs/%x_%A_%3a.err
#SBATCH --array=1-9%2
#SBATCH --mem=50

line=$(sed -n "${SLURM_ARRAY_TASK_ID}p" numbers.txt)
echo "$line" >"result-$SLURM_ARRAY_TASK_ID.txt"
echo "task $SLURM_ARRAY_TASK_ID of $SLURM_ARRAY_TASK_COUNT, $SLURM_ARRAY_TASK_MIN to $SLURM_ARRAY_TASK_MAX"
echo "a warning" >&2
