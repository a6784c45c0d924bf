// Right result: the exported test fails with -DBUG, and passes without it.
//@ run
//@ args: 100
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
  printf("sum=%d\n", x * (argc > 1 ? atoi(argv[1]) : 10));
}
