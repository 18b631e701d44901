# An MPI program, compiled once on the first node. Slurm starts the ranks, so there is no mpirun.
name: mpi
nodes: 2
ranks: 2 # per node
mpi: pmix # for Open MPI; `srun --mpi=list` shows what the site has
time: 10m
setup: mpicc -O2 -o pi pi.c
run: ./pi
