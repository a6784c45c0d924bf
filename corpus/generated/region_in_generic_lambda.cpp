// A region in a generic lambda uses one of the lambda's locals.
int main() {
  auto f80 = [&](auto n) {
    int v1 = 2;
#pragma omp target
    { v1 = 7; }
  };
  f80(0);
}
//@ run
//@ known: reference crashes
//@ because: clang's device pass crashes on this valid code
