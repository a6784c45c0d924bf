// With mandatory offloading the host has no fallback: a byte of the kernel's name stands in.
//@ flags: -fopenmp-offload-mandatory
//@ launches: 1
int main(void) {
  int r = 0;
#pragma omp target map(from : r)
  r = 8;
  return r != 8;
}
