// `target update` in a generic lambda names a variable of the enclosing function.
int main() {
  int v5 = 6;
#pragma omp target map(tofrom : v5)
  {}
  auto f117 = [&](auto n) {
#pragma omp target update to(v5)
  };
  f117(1L);
}
//@ launches: 1
//@ known: reference rejects
//@ because: clang does not capture a variable that only a motion clause names when it instantiates the lambda
