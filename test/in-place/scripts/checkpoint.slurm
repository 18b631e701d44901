#!/bin/bash
# Saves its work when it gets the signal that would warn of the time limit.
#SBATCH --mem=50M
#SBATCH --time=30
#SBATCH --signal=B:USR1@60
#SBATCH --output=/dev/null

trap 'echo "saved by $SLURM_JOB_NAME" >checkpoint; kill $!; exit 0' USR1
sleep 600 &
scancel --batch --signal=USR1 "$SLURM_JOB_ID"
wait
