// A region subscripts a pointer to the rows of a variable-length array.
//@ only: 22
//@ launches: 1
void scale(int n, int m, double (*grid)[m]) {
#pragma omp target map(grid[0:n][0:m])
  grid[n - 1][m - 1] *= 2;
}

int main(void) {
  double grid[2][3] = {{1, 2, 3}, {4, 5, 6}};
  scale(2, 3, grid);
  return grid[1][2] != 12;
}
//@ [gpu] known: reference faults uninitialized
//@ [gpu] known: device kernel *_scale_l5 shared-memory
//@ because: clang globalizes the pointer, and never stores the parameter's value there
