// A region constructs an object whose constructor is defined out of line.
struct S35 { S35(); };
S35::S35() {}
int main() {
#pragma omp target
  { S35{}; }
}
//@ run
//@ [clang] audit: host-only-symbol
//@ known: reference miscomputes
//@ known: device function _ZN3S35C2Ev presence
//@ [x86_64] known: device function _ZN3S35C1Ev visibility
//@ because: clang's device pass makes the complete-object constructor an alias of the base-object one, which it leaves out, so the program does not link
