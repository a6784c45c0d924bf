// A struct is aligned to 16 bytes, and its one mapped member starts at 8.
//@ only: 22
//@ flags: -O2
//@ launches: 1
struct Point { long x, y, z; };
struct Box { _Alignas(16) long tag; struct Point corner; };

int main(void) {
  struct Box box = {0, {1, 2, 3}};
#pragma omp target map(box.corner)
  {
    box.corner.y += 5;
    box.corner.z += 7;
  }
  return box.corner.y != 7 || box.corner.z != 10;
}
//@ [x86_64] known: reference miscomputes
//@ known: host launch __omp_offloading_D_F_main_l10 map-types
//@ known: host launch __omp_offloading_D_F_main_l10 sizes
//@ because: clang gives the member no parent slot, so the runtime does not pad its allocation
