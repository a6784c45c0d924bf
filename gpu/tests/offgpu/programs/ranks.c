// Each rank sends what its kernel has computed. The argument chooses a mistake.
#include <mpi.h>
#include <string.h>

int main(int count, char **words) {
  int rank, last = 0, own[4] = {0}, sums[4] = {0}, *sent = own;
  MPI_Init(&count, &words);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
#pragma omp target data map(to : own, sums, last)
  {
#pragma omp target map(last)
    own[3] = sums[3] = last = 1;
#pragma omp target update from(own) if (strcmp(words[1], "stale"))
    if (!strcmp(words[1], "device-address")) {
#pragma omp target data use_device_ptr(sent)
      MPI_Allreduce(sent, sums, 4, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    }
    // Only the root reads its buffer.
#pragma omp target update from(last) if (rank == 0 && strcmp(words[1], "broadcast"))
    MPI_Bcast(&last, 1, MPI_INT, 0, MPI_COMM_WORLD);
    if (!strcmp(words[1], "in-place"))
      MPI_Allreduce(MPI_IN_PLACE, sums, 4, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    MPI_Allreduce(own, sums, 4, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  }
  MPI_Finalize();
  return sums[3] < 0;
}
