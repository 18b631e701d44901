#!/bin/bash
# A first job: no output file is named, and a failing line does not stop it.
#SBATCH --nodes=1                # node count
#SBATCH --ntasks=1               # total number of tasks
#SBATCH --mem-per-cpu=50M        # memory for each core
#SBATCH --time=00:05:00          # run time limit
#SBATCH --mail-type=end,fail

echo "name $SLURM_JOB_NAME, from $SLURM_SUBMIT_DIR on $SLURM_SUBMIT_HOST"
ls no-such-file
echo "arguments: $# $*"
sort -n numbers.txt >sorted.txt
