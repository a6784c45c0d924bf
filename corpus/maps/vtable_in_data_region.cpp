// A class that only a `target data` maps has entries for its vtables too.
//@ only: 22
#pragma omp declare target
struct Shape { virtual int sides() { return 0; } };
struct Square : Shape { int sides() override { return 4; } };
#pragma omp end declare target
int count() {
  Square square;
  int n = 0;
#pragma omp target data map(square)
  {
    Shape *any = &square;
#pragma omp target map(n)
    n = any->sides();
  }
  return n;
}
