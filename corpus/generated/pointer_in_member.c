// A pointer in a member is attached, though only a sibling of it is mapped.
//@ only: 22
//@ launches: 1
struct Inner { int count; int *cells; };
struct Outer { struct Inner inner; };

int main(void) {
  int cells[2] = {1, 2};
  struct Outer outer = {{2, cells}};
#pragma omp target map(outer.inner.count, outer.inner.cells[0:2])
  outer.inner.cells[1] = outer.inner.count + 5;
  return cells[1] != 7;
}
//@ known: reference miscomputes
//@ known: host launch __omp_offloading_D_F_main_l10 map-types
//@ known: host launch __omp_offloading_D_F_main_l10 sizes
//@ because: clang leaves the pointer out of the part of the struct that it maps
