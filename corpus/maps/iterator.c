// The `iterator` modifier maps a section behind each pointer of an array.
//@ only: 22
//@ flags: -fopenmp-version=52
//@ launches: 1
int main(void) {
  int a[2] = {1, 2}, b[2] = {3, 4}, c[2] = {5, 6}, *rows[3] = {a, b, c}, n = 3;
#pragma omp target data map(to : rows)
  {
#pragma omp target map(iterator(i = 0:n), tofrom : rows[i][0:2])
    for (int row = 0; row < 3; row++)
      rows[row][1] += rows[row][0];
  }
  return a[1] != 3 || b[1] != 7 || c[1] != 11;
}
//@ known: host *
//@ [gpu] known: reference miscomputes
//@ [cpu] known: run trace
//@ because: clang maps one section, with a value of the iterator that it never set
