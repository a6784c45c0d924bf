//@ devices: x86_64
//@ only: 16+
//@ tags: stored
//@ [cpu] flags: -DSTEP=2
//@ unit: Inputs/step.c
//@ launches: 1
//@ [13-14] audit: entry-symbol
int printf(const char *, ...);
int step(void);
#pragma omp declare target
int counter = START;
#pragma omp end declare target
int main(void) {
  int seen = step();
#pragma omp target map(seen)
  seen += counter;
  printf("seen %d\n", seen);
}
// CONTRACT: host entry counter size = 4
// [clang 18+] HOST: @__tgt_target_kernel
// OUTPUT: seen 5
