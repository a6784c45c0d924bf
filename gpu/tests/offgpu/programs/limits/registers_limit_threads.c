// Fewer than 1024 threads. The kernel needs more than 64 registers, and a block has 65,536, so
// the driver's CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK is lower and libomptarget launches fewer.
#include <omp.h>
#include <stdio.h>
int main(int argc, char **argv) {
  static double a[1024 * 48];
  int wanted = 1024 * argc, threads = 0;
#pragma omp target parallel num_threads(wanted) map(a, threads)
  {
    double v[48];
    int own = omp_get_thread_num();
#pragma unroll
    for (int i = 0; i < 48; i++) v[i] = a[i * 1024 + own];
    for (int round = 0; round < argc; round++)
#pragma unroll
      for (int i = 0; i < 48; i++) v[i] = v[i] * v[(i + 7) % 48] + 1;
#pragma unroll
    for (int i = 0; i < 48; i++) a[i * 1024 + own] = v[i];
    if (own == 0) threads = omp_get_num_threads();
  }
  printf("%d\n", threads);
}
