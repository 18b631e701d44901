#!/bin/bash -l
#SBATCH --nodes=2
#SBATCH --ntasks=2
#SBATCH --mem-per-cpu=20M
#SBATCH --output=%x-%j.log

echo "$SLURM_NTASKS tasks on $SLURM_JOB_NUM_NODES nodes, $SLURM_MEM_PER_CPU MB each"
srun --output=rank-%t.txt bash -c 'echo "$SLURM_PROCID of $SLURM_NTASKS in $PWD"'
