// A region destroys an object whose destructor is defined out of line.
struct S17 { ~S17(); };
S17::~S17() {}
int main() {
#pragma omp target
  { S17(); }
}
//@ run
//@ [clang] audit: host-only-symbol
//@ known: reference miscomputes
//@ known: device function _ZN3S17D2Ev presence
//@ [x86_64] known: device function _ZN3S17D1Ev visibility
//@ because: clang's device pass makes the complete-object destructor an alias of the base-object one, which it leaves out, so the program does not link
