// With -O0 -g the link fails, because `nvlink -g` keeps dead functions. Without -g it links.
#include <stdlib.h>
#pragma omp declare target
char *never_called(void) { return getenv("HOME"); }
#pragma omp end declare target
int main(void) {
#pragma omp target
  ;
}
