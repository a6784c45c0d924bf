// Two members of a member share one allocation.
//@ only: 22
//@ launches: 1
struct Inner { int first, second; };
struct Outer { struct Inner inner; };

int main(void) {
  struct Outer outer = {{1, 2}};
#pragma omp target map(outer.inner.first, outer.inner.second)
  outer.inner.second += outer.inner.first;
  return outer.inner.second != 3;
}
//@ [clang] audit: member-bounds
//@ known: reference miscomputes
//@ known: host launch __omp_offloading_D_F_main_l9 sizes
//@ because: clang's slot for the struct ends after the first of the members
