// A generic lambda inside a region reads the device's copy of a declare-target variable template.
#pragma omp declare target
template <int> int v0 = 1;
#pragma omp end declare target
int main() {
  int seen = 0;
  v0<0> = 10;
#pragma omp target map(from : seen) map(tofrom : v0<0>)
  {
    auto f50 = [&](auto n) { return v0<0> + n; };
    seen = f50(2);
  }
  return seen != 3;
}
//@ launches: 1
//@ known: reference rejects
//@ because: clang ignores declare target on a variable template, and rejects any other global in such a lambda
//@ [19+ nvptx64] known: run memory stale-device-copy
//@ because: the kernel reads the old value, to show that the device has a copy of its own
