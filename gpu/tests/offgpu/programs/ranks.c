// Each rank sends what its kernel has computed. The argument chooses a mistake.
#include <mpi.h>
#include <string.h>

int main(int count, char **words) {
  int rank, own[4] = {0}, sums[4] = {0}, *sent = own;
  MPI_Init(&count, &words);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
#pragma omp target data map(to : own, sums)
  {
#pragma omp target
    own[3] = sums[3] = 1;
#pragma omp target update from(own) if (strcmp(words[1], "stale"))
    if (!strcmp(words[1], "device-address")) {
#pragma omp target data use_device_ptr(sent)
      MPI_Allreduce(sent, sums, 4, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    }
    if (!strcmp(words[1], "in-place"))
      MPI_Allreduce(MPI_IN_PLACE, sums, 4, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    MPI_Allreduce(own, sums, 4, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  }
  MPI_Finalize();
  return sums[3] < 0;
}
