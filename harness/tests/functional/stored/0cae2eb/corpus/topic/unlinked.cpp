// clang leaves the constructor's variable off the device, so its program does not link.
//@ devices: x86_64
//@ launches: 1
//@ known: reference miscomputes
//@ known: device variable _ZN5Tally4madeE initializer
//@ known: device variable _ZN5Tally4madeE visibility
//@ because: clang's device only declares the member, so the program does not link
struct Tally { static int made; Tally() { made = 4; } int get() { return made; } };
int Tally::made = 0;
int main() {
  int r = 0;
#pragma omp target map(from : r)
  { Tally t; r = t.get(); }
  return r != 4;
}

//@ [clang] audit: host-only-symbol Tally::made
