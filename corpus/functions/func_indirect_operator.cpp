// Declare target indirect over members whose names are not plain identifiers (operator, constructor).
//@ launches: 1
#pragma omp begin declare target indirect
struct Twice { Twice() {} int operator()(int v) const { return 2 * v; } };
int apply(int v) { return Twice()(v); }
#pragma omp end declare target
int main() {
  int r = 0;
#pragma omp target map(from : r)
  r = apply(4);
  return r != 8;
}
