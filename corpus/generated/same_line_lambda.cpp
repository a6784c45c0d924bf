// Two regions share a line, and the first is in a lambda, which the host emits last.
int main() {
  int v3 = 4;
  auto f96 = [&]() { _Pragma("omp target") {} }; f96(); _Pragma("omp target map(tofrom : v3)") { v3 = 10; }
  return v3 != 10;
}
//@ run
//@ [clang] audit: kernel-body
//@ known: reference miscomputes
//@ known: device kernel __omp_offloading_D_F_main_l4* parameters
//@ known: device kernel __omp_offloading_D_F_main_l4* writes-directly
//@ because: clang's host numbers the regions as it emits them and its device in source order, so they trade kernels
