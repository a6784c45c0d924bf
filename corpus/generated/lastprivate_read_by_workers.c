// A parallel region reads the private copy that `lastprivate` on `distribute` makes.
//@ only: 22
//@ launches: 1
int main(void) {
  int last = 3, cells[4] = {0};
#pragma omp target teams map(last, cells)
#pragma omp distribute lastprivate(last)
  for (int i = 0; i < 4; i++) {
    last = i + 10;
#pragma omp parallel
#pragma omp masked
    cells[i] = last;
  }
  return last != 13 || cells[1] != 11;
}
//@ [gpu] known: reference faults foreign-stack
//@ because: the copy stays on the main thread's stack, which the workers cannot read
//@ [clang gpu] audit: shared-stack
