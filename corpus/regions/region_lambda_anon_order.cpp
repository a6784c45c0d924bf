// Kernel parents named after unnumbered ($_N) lambdas that host and device may mangle in different orders.
//@ launches: 2
//@ known: reference miscomputes
//@ because: clang numbers the lambdas in the order in which each pass first mangles them, so a kernel calls the other lambda
template <class F> int launch(F f) {
  int r = 0;
#pragma omp target map(from : r)
  r = f();
  return r;
}
template <class F> int local(F f) { return f(); }
auto zero = [] { return 0; };
auto one = [] { return 1; };
auto two = [] { return 2; };
int helper() { return local(zero); }
int main() { return helper() != 0 || launch(two) != 2 || launch(one) != 1; }

//@ [clang] audit: kernel-body
