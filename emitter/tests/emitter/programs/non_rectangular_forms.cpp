// Non-rectangular nests whose last rows are empty, with variables that are declared outside them.
template <int Depth> int count_pairs(int n) {
  int count = 0;
#pragma omp target teams distribute parallel for collapse(Depth) reduction(+ : count)
  for (int copy = 0; copy < 2; copy++)
    for (int i = 0; i < n; i++) {
      for (int j = i + 2; j < n; j++)
        count++;
    }
  return count;
}

int main(int one, char **) {
  int i, j, last = 0, sum = 0, n = 5 + one;
#pragma omp target parallel for num_threads(4) collapse(2) lastprivate(last, i, j) reduction(+ : sum)
  for (i = 0; i < n; i++)
    for (j = i + 2; j < n; j++) {
      if (j == 3)
        continue;
      last = 10 * i + j, sum++;
    }
  if (last != 35 || sum != 8 || i != 6 || j != 7)
    return 1;
#pragma omp target map(last, j)
#pragma omp simd collapse(2) safelen(2) lastprivate(last)
  for (int row = n; row > 0; row -= 2)
    for (j = 3; j < row; j++)
      last = 10 * row + j;
  if (last != 43 || j != 3)
    return 2;
#pragma omp target teams loop collapse(2) lastprivate(i, j) bind(teams)
  for (i = 0; i < 3; i++)
    for (j = i; j < n; j++)
      ;
  if (i != 3 || j != n)
    return 3;
#pragma omp target parallel loop collapse(2) lastprivate(i, j)
  for (i = 0; i < 4; i++)
    for (j = 0; j <= i; j++)
      ;
  if (i != 4 || j != 4)
    return 4;
  return count_pairs<3>(n) != 20 || count_pairs<2>(1) != 0;
}
