// The link fails (nvlink: "Prototype doesn't match"). Build with prototype_mismatch_b.c, without LTO.
#pragma omp declare target
int twice(double x);
#pragma omp end declare target
int main(void) {
  int got;
#pragma omp target map(from : got)
  got = twice(21);
  return 0;
}
