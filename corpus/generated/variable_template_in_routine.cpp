// A device routine writes a declare-target variable template.
#pragma omp declare target
template <int> int v1 = 2;
#pragma omp end declare target
void f16() { v1<0> = 6; }
int main() {
#pragma omp target
  { f16(); }
}
//@ run
//@ [clang] audit: host-only-symbol
//@ known: reference miscomputes
//@ known: * _Z2v1ILi0EE *
//@ because: clang ignores declare target on a variable template, so the device only declares it and the program does not link
