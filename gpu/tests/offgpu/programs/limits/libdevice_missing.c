// Links and exits with 0. libdevice has erfinv, and clang's device <math.h> declares it.
#include <math.h>
double erfinv(double);
int main(void) {
  double x = 0.5;
#pragma omp target map(x)
  x = erfinv(x);
  return fabs(x - 0.476936) > 1e-5;
}
