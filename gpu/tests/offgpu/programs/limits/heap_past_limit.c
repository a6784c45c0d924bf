// Prints "null". The device heap is 8 MiB by default, or LIBOMPTARGET_HEAP_SIZE bytes.
#include <stdio.h>
#include <stdlib.h>
int main(void) {
  void *got;
#pragma omp target map(from : got)
  got = malloc(64 << 20);
  puts(got ? "allocated" : "null");
}
