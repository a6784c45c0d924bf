// A data region in dead code leaves no data operation, and the region in it no entry.
//@ launches: 1
int main() {
  int dead = 1, live = 2;
  if (0) {
#pragma omp target data map(dead)
#pragma omp target map(dead)
    dead++;
  }
#pragma omp target map(live)
  live++;
  return dead != 1 || live != 3;
}
