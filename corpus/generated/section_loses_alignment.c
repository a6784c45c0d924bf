// A section of an array is aligned only as its elements are.
//@ only: 22
//@ flags: -O2
//@ launches: 2
struct Point { long x, y, z; };

int main(void) {
  long cells[4] = {1, 2, 3, 4};
#pragma omp target map(cells[1:3])
  {
    cells[3] = cells[2] + 19;
    cells[2] = cells[2] + 1;
  }
  struct Point points[4] = {{1, 2, 3}, {4, 5, 6}, {7, 8, 9}};
#pragma omp target map(points[1:3])
  points[3] = points[2];
  return cells[2] != 4 || cells[3] != 22 || points[3].y != 8;
}
//@ [x86_64] known: reference miscomputes
//@ because: clang's kernel relies on the 16-byte alignment that the whole array has on the host
