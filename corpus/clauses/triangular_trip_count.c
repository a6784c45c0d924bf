// clang shares out the rectangle around a non-rectangular nest, and offemit only its outer loop.
//@ only: 22
void fill(int n, int m, int cells[8][8]) {
#pragma omp target teams distribute parallel for collapse(2) map(cells[0:8])
  for (int i = 0; i < n; i++)
    for (int j = i; j < m; j++)
      cells[i][j] = 1;
}
//@ known: host launch *_fill_l4 trip-count-value
//@ known: device kernel *_fill_l4 calls
//@ because: clang's rectangle is wrong for some bounds, so offemit shares out only the outer loop
// [offemit] CONTRACT: trip-count-value = n
