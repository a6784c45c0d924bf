// Every other element of what a member points to is updated.
//@ only: 22
//@ launches: 1
struct Row { int length, *cells; };
int main(void) {
  int cells[8] = {}, sum = 0;
  struct Row row = {8, cells};
#pragma omp target data map(to : row, row.cells[0:8])
  {
    for (int i = 0; i < 8; i++)
      cells[i] = 1;
#pragma omp target update to(row.cells[0:row.length / 2:2])
#pragma omp target map(sum)
    for (int i = 0; i < 8; i++)
      sum += row.cells[i];
  }
  return sum != 4;
}
//@ known: reference miscomputes
//@ known: host data main/update/1 sizes
//@ because: clang passes a size in bytes where the runtime expects the number of dimensions, and nothing is copied
//@ [19+ nvptx64] known: run memory stale-device-copy
//@ because: the kernel reads what the update leaves out, to show that it was not copied
