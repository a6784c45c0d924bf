// File-static declare-target variable refreshed with map(always, to), which the target update diagnostic does not cover.
// The ABI gives an internal variable no record, so the program is wrong with any toolchain, and it is not run.
#pragma omp declare target
static int gain = 1;
int peek() { return gain; }
#pragma omp end declare target
int main() {
  int r = 0;
  gain = 6;
#pragma omp target map(always, to : gain) map(from : r)
  r = peek();
  return r != 6;
}

//@ [13-14] audit: entry-symbol gain
//@ [15+] audit: unreachable-copy gain
