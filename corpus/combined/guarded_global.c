// The sequential part of a kernel counts its calls, and the first starts a parallel region.
// OpenMPOpt lets thread 0 store the count while others may not have loaded it: see docs/reference/compiler-faults.md.
//@ flags: -O2
//@ devices: nvptx64
//@ only: 22
//@ launches: 1
#pragma omp declare target
int calls;
static void fill_once(int *cells) {
  if (calls++ == 0)
#pragma omp parallel for
    for (int i = 0; i < 128; i++)
      cells[i] = 7;
}
#pragma omp end declare target
int main(void) {
  int cells[128] = {};
#pragma omp target map(cells)
  fill_once(cells);
  return cells[0] != 7 || cells[127] != 7;
}
//@ known: reference faults data-race
//@ known: run memory data-race
//@ because: OpenMPOpt makes the race, in clang's kernel
