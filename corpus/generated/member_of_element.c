// The region maps one member of an element that a pointer leads to.
//@ only: 22
//@ launches: 1
struct Pair { int first, second; };

int main(void) {
  struct Pair pairs[1] = {{6, 7}}, *p = pairs;
#pragma omp target map(p[0].first)
  p[0].first = 13;
  return pairs[0].first != 13;
}
//@ known: reference miscomputes
//@ known: host launch __omp_offloading_D_F_main_l8 map-types
//@ known: host launch __omp_offloading_D_F_main_l8 sizes
//@ because: clang's kernel takes the address of the pointer, and its launch passes the pointer's value
