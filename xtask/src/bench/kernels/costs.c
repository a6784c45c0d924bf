// `launch MEGABYTES COUNT` prints the seconds of one launch beside that much pinned memory.
// `double MEGABYTES 1` and `char MEGABYTES 1` fill that much memory with such elements, and read it.

#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define FILL(type)                                                                                 \
  if (!strcmp(words[1], #type)) {                                                                  \
    type *cells = omp_target_alloc(bytes, 0);                                                      \
    for (int pass = 0; pass < 2; pass++)                                                           \
      _Pragma("omp target teams distribute parallel for is_device_ptr(cells)")                     \
      for (long i = 0; i < bytes / sizeof(type); i++)                                              \
        cells[i] = pass ? cells[i] + 1 : i;                                                        \
  }

int main(int count, char **words) {
  long bytes = atol(words[2]) * 1000000;
  FILL(double)
  FILL(char)
  if (!strcmp(words[1], "launch")) {
    int launches = atoi(words[3]), done = 0;
    void *pinned = omp_alloc(bytes + 1, llvm_omp_target_host_mem_alloc);
    double seconds;
#pragma omp target data map(done)
    {
      double start = omp_get_wtime();
      for (int i = 0; i < launches; i++) {
#pragma omp target map(done)
        done++;
      }
      seconds = omp_get_wtime() - start;
    }
    omp_free(pinned, llvm_omp_target_host_mem_alloc);
    printf("%.9f %d\n", seconds / launches, done);
  }
}
