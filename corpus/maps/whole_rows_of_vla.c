// The rows of a variable-length array are whole if their length is the array's own bound.
//@ launches: 1
void scale(int n, int m, double (*grid)[m]) {
#pragma omp target data map(to : grid[0:n][0:m])
  {
#pragma omp target map(grid[0:n][0:m])
    ((double *)grid)[n * m - 1] *= 2;
#pragma omp target update from(grid[0:n][0:m])
  }
}

int main(void) {
  double grid[2][3] = {{1, 2, 3}, {4, 5, 6}};
  scale(2, 3, grid);
  return grid[1][2] != 12;
}
