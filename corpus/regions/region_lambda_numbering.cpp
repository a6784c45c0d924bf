// Kernel parent named after a lambda whose number shifts because a host-only lambda precedes it.
//@ launches: 1
template <class F> int launch(F f) {
  int r = 0;
#pragma omp target map(from : r)
  r = f();
  return r;
}
int main() {
#ifndef __NVPTX__
  auto host_side = [] { return 0; };
  host_side();
#endif
  return launch([] { return 7; }) != 7;
}
