#!/bin/sh
#SBATCH -c 2 --mem 50M
#SBATCH -e threads.err
#SBATCH --export=NONE

export OMP_NUM_THREADS=$SLURM_CPUS_PER_TASK
echo "$OMP_NUM_THREADS threads, and ${FROM_THE_SHELL:-nothing} from the shell"
echo "only this goes to the error file" >&2
