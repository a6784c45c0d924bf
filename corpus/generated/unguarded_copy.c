// The sequential part of a kernel saves a struct, and then overwrites it.
//@ flags: -O2
//@ devices: nvptx64
//@ only: 22
//@ launches: 1
struct Row { int cells[8]; };
int main(void) {
  struct Row row = {{1}}, next = {{2}}, saved;
  int seen[128];
#pragma omp target map(to : row, next) map(from : saved, seen)
  {
    saved = row;
    row = next;
#pragma omp parallel for
    for (int i = 0; i < 128; i++)
      seen[i] = row.cells[0];
  }
  return saved.cells[0] != 1 || seen[127] != 2;
}
//@ known: reference miscomputes
//@ known: run memory data-race
//@ because: OpenMPOpt makes clang's kernel SPMD, and lets every thread do both copies
