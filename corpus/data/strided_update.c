// A column, and every other element, are updated without what lies between.
//@ only: 22
//@ launches: 1
int main(void) {
  int grid[3][4] = {}, line[6] = {}, sum = 0;
#pragma omp target data map(to : grid, line)
  {
    for (int i = 0; i < 12; i++)
      grid[i / 4][i % 4] = 100;
    for (int i = 0; i < 6; i++)
      line[i] = 1;
#pragma omp target update to(grid[0:3][1:2], line[0:3:2])
#pragma omp target map(sum)
    for (int i = 0; i < 12; i++)
      sum += grid[i / 4][i % 4] + (i < 6 ? line[i] : 0);
  }
  return sum != 603;
}
//@ known: host data main/update/1 slot-1
//@ known: reference miscomputes
//@ because: the runtime merges clang's two innermost dimensions, and copies one element of each row
//@ [19+ nvptx64] known: run memory stale-device-copy
//@ because: the kernel reads what the update leaves out, to show that it was not copied
