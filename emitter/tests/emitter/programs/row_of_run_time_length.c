// A section starts at the first cell of a row, and its length is known only at run time.
int main(int one, char **arguments) {
  int grid[3][8] = {0}, two = one + 1, none = one - 1, seen;
  grid[1][5] = 7;
#pragma omp target map(from : grid[1:one][0:two])
  for (int i = 0; i < two; i++)
    grid[1][i] = 1;
#pragma omp target enter data map(to : grid[0:none][0:two])
  if (grid[1][1] != 1 || grid[1][5] != 7)
    return 1;

#pragma omp target data map(grid)
  {
#pragma omp target
    grid[0][5] = 3;
    grid[0][1] = grid[1][1] = 2;
#pragma omp target update to(grid[0:two][0:two])
#pragma omp target
    grid[1][5] = grid[0][5] + grid[1][1];
#pragma omp target update from(grid[0:two][0:8 * one])
    seen = grid[1][5];
  }
  return seen != 5;
}
