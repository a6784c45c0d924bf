// The host numbers a lambda that the device never needs, before the one in the kernel's name.
auto g3_2 = [] { return 2; };
template <class F> void f3(F n) {}
auto g12_3 = [] { return 3; };
template <class F> void f12(F n) {
  f3(g3_2);
#pragma omp target
  {}
}
int main() { f12(g12_3); }
//@ launches: 1
//@ [clang] audit: entry-symbol
//@ known: reference miscomputes
//@ known: device * __omp_offloading_D_F__Z3f12I3$_0EvT__l7 presence
//@ [x86_64] known: device module entry-order
//@ because: clang's device pass gives the lambda another number, finds no row of that name, and emits no kernel
