// Target region in a lambda that initializes a namespace-scope variable.
//@ launches: 1
//@ known: reference crashes
//@ because: clang's host pass crashes on a region that has no enclosing function to be named after
auto fetch = [](int v) {
  int r = 0;
#pragma omp target map(from : r)
  r = v + 1;
  return r;
};
int main() { return fetch(2) != 3; }
