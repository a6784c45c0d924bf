// A GPU has no instructions for these, and takes them from its device library.
//@ devices: x86_64 nvptx64 amdgcn
//@ only: 22
#include <math.h>
double f(double x, float y) {
#pragma omp target map(x)
  x = pow(x, 1.4) + exp(x) + logf(y) + fmod(x, 0.75) + cbrt(x) + lround(x);
  return x;
}
