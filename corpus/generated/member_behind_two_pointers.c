// The region maps a member behind a pointer that is itself behind a pointer.
//@ only: 22
//@ launches: 1
struct Box { int value; };

int main(void) {
  struct Box box = {5}, *inner = &box, **outer = &inner;
#pragma omp target data map(outer[0:1])
#pragma omp target map(outer[0]->value)
  outer[0]->value = 16;
  return box.value != 16;
}
//@ known: reference miscomputes
//@ known: host launch __omp_offloading_D_F_main_l9 map-types
//@ known: host launch __omp_offloading_D_F_main_l9 sizes
//@ because: clang maps the outer pointer, and does not attach it
