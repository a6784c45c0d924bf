// Prints "nan -9223372036854775808".
#include <math.h>
#include <stdio.h>
int main(int argc, char **argv) {
  double x = 2, none = NAN, bessel;
  long long rounded;
  int order = -argc;
#pragma omp target map(to : x, none) map(from : bessel, rounded)
  bessel = fabs(jn(order, x)), rounded = llround(none);
  printf("%g %lld\n", bessel, rounded);
}
