// A declare-target `long double` has 16 bytes, of which 10 are its value.
//@ only: 22
//@ devices: x86_64
//@ launches: 1
#pragma omp declare target
long double scale = 1.5L;
#pragma omp end declare target

int main(void) {
  scale = 2.5L;
#pragma omp target update to(scale)
#pragma omp target map(always, tofrom : scale)
  scale += 1;
  return scale != 3.5L;
}
//@ [clang] audit: variable-size
//@ known: host entry scale size
//@ known: device entry scale size
//@ known: reference miscomputes
//@ because: clang registers 10 bytes, and the runtime then refuses to map all 16
