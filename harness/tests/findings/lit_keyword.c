// Right result: the exported test fails with -DBUG, and passes without it.

#include <stdio.h>
#include <stdlib.h>
int main(int argc, char **argv) {
  int x = 0;
#pragma omp target map(tofrom: x)
#ifdef BUG
  x = 2;
#else
  x = 1;
#endif
  printf("RUN: %d\nx=%d\n", 1, x);
}
