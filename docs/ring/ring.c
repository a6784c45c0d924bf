// Heat flows around a ring. Each rank has N cells, and a copy of its left neighbour's last one.
#include <mpi.h>
#include <stdio.h>

enum { N = 1000 };

int main(int argc, char **argv) {
  int rank, ranks;
  double heat[N + 1] = {0}, next[N + 1];
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  int right = (rank + 1) % ranks, left = (rank + ranks - 1) % ranks;
  heat[N] = rank + 1;

#pragma omp target data map(tofrom : heat) map(alloc : next)
  for (int step = 0; step < 10; step++) {
#pragma omp target update from(heat[N : 1])
    MPI_Sendrecv(&heat[N], 1, MPI_DOUBLE, right, 0, &heat[0], 1, MPI_DOUBLE, left, 0,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
#pragma omp target teams distribute parallel for
    for (int i = 1; i <= N; i++)
      next[i] = (heat[i - 1] + heat[i]) / 2;
#pragma omp target teams distribute parallel for
    for (int i = 1; i <= N; i++)
      heat[i] = next[i];
  }

  printf("rank %d: %g\n", rank, heat[1]);
  MPI_Finalize();
}
