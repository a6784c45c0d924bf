// The launch of a non-rectangular nest has the trip count of the rectangle around it.
//@ only: 22
void fill(int n, int m, int cells[8][8]) {
#pragma omp target teams distribute parallel for collapse(2) map(cells[0:8])
  for (int i = 0; i < n; i++)
    for (int j = i; j < m; j++)
      cells[i][j] = 1;
}
