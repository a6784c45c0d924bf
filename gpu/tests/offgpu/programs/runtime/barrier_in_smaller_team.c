// Prints "32 128". In an SPMD kernel LLVM's own runtime uses a barrier for the whole
// block, though only 32 threads are in the second region. The stand-in has one for the team alone.
#include <omp.h>
#include <stdio.h>
int main(void) {
  int a[128] = {0}, seen[32] = {0}, after[128] = {0}, sum = 0, total = 0;
#pragma omp target teams num_teams(1) thread_limit(128) map(a, seen, after)
  {
#pragma omp parallel num_threads(32)
    for (int round = 1; round <= 9; round++) {
      int own = omp_get_thread_num();
      a[own] = round;
#pragma omp barrier
      seen[own] = a[(own + 1) % 32] == 9;
#pragma omp barrier
    }
#pragma omp parallel for
    for (int i = 0; i < 128; i++) after[i] = a[0] == 9;
  }
  for (int i = 0; i < 32; i++) sum += seen[i];
  for (int i = 0; i < 128; i++) total += after[i];
  printf("%d %d\n", sum, total);
}
