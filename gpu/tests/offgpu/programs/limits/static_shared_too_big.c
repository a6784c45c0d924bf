// The build fails. NVIDIA's ptxas/nvlink allow 48 KiB of static shared memory; this has 64 KiB.
#include <omp.h>
double tile[8192];
#pragma omp allocate(tile) allocator(omp_pteam_mem_alloc)
#pragma omp declare target(tile)
int main(void) {
  double got = 0;
#pragma omp target parallel map(from : got)
  {
#pragma omp for
    for (int i = 0; i < 8192; i++) tile[i] = i;
#pragma omp single
    got = tile[8000];
  }
  return got != 8000;
}
