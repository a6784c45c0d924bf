// Prints "1 0". LLVM's own runtime prints "0 0": its omp_test_lock only reads the word.
#include <omp.h>
#include <stdio.h>
int main(void) {
  int first, second;
  omp_lock_t lock;
#pragma omp target map(from : first, second) map(alloc : lock)
  {
    omp_init_lock(&lock);
    first = omp_test_lock(&lock);
    second = omp_test_lock(&lock);
  }
  printf("%d %d\n", first, second);
}
