// The condition reads the host's copy of a variable template, and the region the device's.
#pragma omp declare target
template <int> int v0 = 1;
#pragma omp end declare target
int main() {
  int v4[2] = {5, 6};
  v0<0> = 10;
#pragma omp target if(v0<0> > 6)
  { v4[0] = v0<0> + 5; }
  return v4[0] != 6;
}
//@ launches: 1
//@ [clang] audit: ignored-declare-target v0<0>
//@ known: reference miscomputes
//@ known: * _Z2v0ILi0EE presence
//@ known: * __omp_offloading_D_F_main_l8 parameters
//@ known: host launch __omp_offloading_D_F_main_l8 map-types
//@ because: clang ignores declare target on a variable template, and passes the host's value
//@ [19+ nvptx64] known: run memory stale-device-copy
//@ because: the kernel reads the old value, to show that the device has a copy of its own
