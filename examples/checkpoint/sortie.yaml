# The training takes longer than one job may. 25 s before the limit it gets SIGUSR2, saves and exits;
# Slurm then requeues it, and it resumes in the same folder.
name: checkpoint
time: 1m
retry: { attempts: 5, on: [timeout, preempted], signal: USR2, warn: 25s }
run: python3 train.py
