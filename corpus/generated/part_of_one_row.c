// A section within one row, where the number of rows is known only at run time.
//@ only: 22
//@ launches: 1
int main(int rows, char **argv) {
  int grid[2][4] = {{1, 2, 3, 4}, {5, 6, 7, 8}};
#pragma omp target data map(grid[1:1][1:2])
#pragma omp target map(grid[1:rows][1:2])
  grid[1][2] = 0;
  return grid[1][2] != 0;
}
//@ known: reference miscomputes
//@ known: host launch __omp_offloading_D_F_main_l7 slot-1
//@ because: clang maps whole rows unless their number is the constant 1
