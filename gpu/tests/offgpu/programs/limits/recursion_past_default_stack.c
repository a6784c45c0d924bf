// A stack overflow, unless LIBOMPTARGET_STACK_SIZE is raised. nvlink cannot size a recursive
// kernel's stack, so it gets the driver's default of 1,024 bytes. This needs over 100 KiB.
// With LIBOMPTARGET_STACK_SIZE=1024 set outright, it must fail too.
static __attribute__((noinline)) int depth(int n) {
  volatile int pad[32];
  pad[n % 32] = 1;
  return n ? depth(n - 1) + pad[n % 32] : 0;
}
int main(int argc, char **argv) {
  int got = 0;
#pragma omp target map(from : got)
  got = depth(1000 * argc);
  return got != 1000;
}
