// Integrates 4 / (1 + x^2) from 0 to 1, which is pi. Each rank takes every size-th step.
#include <mpi.h>
#include <stdio.h>

int main(int argc, char **argv) {
  const int steps = 1000000;
  int rank, size, length;
  char host[MPI_MAX_PROCESSOR_NAME];
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  MPI_Get_processor_name(host, &length);

  double part = 0, pi;
  for (int step = rank; step < steps; step += size) {
    double x = (step + 0.5) / steps;
    part += 4 / (1 + x * x) / steps;
  }
  MPI_Allreduce(&part, &pi, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);

  printf("rank %d of %d on %s: pi is %.9f\n", rank, size, host, pi);
  MPI_Finalize();
  return 0;
}
