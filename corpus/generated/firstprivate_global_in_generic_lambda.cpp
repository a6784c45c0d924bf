// A region in a generic lambda takes a global as firstprivate.
int v3 = 4;
int main() {
  auto f16 = [&](auto n) {
#pragma omp target firstprivate(v3)
    {}
  };
  f16(0);
}
//@ launches: 1
//@ [clang] audit: host-only-symbol v3
//@ [clang] audit: kernel-body
//@ known: reference miscomputes
//@ known: * __omp_offloading_D_F_main_l5 parameters
//@ known: device kernel __omp_offloading_D_F_main_l5 reaches
//@ known: device variable v3 presence
//@ because: clang's device pass does not capture the global but names it, so the program does not link
