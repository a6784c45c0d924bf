// Prints "64". LLVM's own setLock for NVPTX leaves its loop when the swap FAILS
// (`atomic::cas(...) != UNSET` on a bool), so it does not exclude. The stand-in's lock does.
#include <omp.h>
#include <stdio.h>
int main(void) {
  int count = 0;
  omp_lock_t lock;
#pragma omp target data map(alloc : lock)
  {
#pragma omp target
    omp_init_lock(&lock);
#pragma omp target parallel num_threads(64) map(count)
    {
      omp_set_lock(&lock);
      count++;
      omp_unset_lock(&lock);
    }
  }
  printf("%d\n", count);
}
