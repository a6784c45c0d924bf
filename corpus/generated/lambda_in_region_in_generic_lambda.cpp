// Only a lambda inside the region uses a variable from outside the generic lambda.
//@ launches: 1
int main() {
  int v4 = 5;
#pragma omp target update to(v4)
  auto f21 = [&](auto n) {
#pragma omp target
    {
      auto f12 = [&]() { v4 = 3; };
      f12();
    }
  };
  f21(1L);
}
//@ known: reference rejects
//@ because: clang does not let the generic lambda capture the variable
