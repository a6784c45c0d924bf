// A `firstprivate` copy keeps its value, though its allocator asks for constant memory.
//@ only: 22
//@ launches: 1
#include <omp.h>

int main(void) {
  int width = 9, area = 0;
#pragma omp target firstprivate(width) allocate(omp_const_mem_alloc : width)                       \
    uses_allocators(omp_const_mem_alloc) map(area)
  for (int row = 0; row < 10; row++)
    area += width;
  return area != 90;
}
//@ [gpu] known: reference faults wrong-space
//@ [gpu] known: device kernel *_main_l8 reaches
//@ [gpu] known: device variable width presence
//@ because: clang makes the copy a variable in constant memory, and stores to it
//@ [clang gpu] audit: constant-store width
