// A function in another unit stores to a region's local, and the units are optimized together.
//@ flags: -O2
//@ [clang] flags: -foffload-lto
//@ unit: store_from_other_unit.c -DCALLEE
//@ devices: nvptx64
//@ only: 22
//@ launches: 1
#pragma omp declare target
void set(int *value);
#ifdef CALLEE
void set(int *value) { *value = 5; }
#endif
#pragma omp end declare target

#ifndef CALLEE
int main(void) {
  int result = 0, value = 3;
#pragma omp target map(result)
  {
    set(&value);
    result = value;
  }
  return result != 5;
}
#endif
//@ known: reference miscomputes
//@ because: OpenMPOpt moves the local to shared memory before the link, and at the link deletes the store as dead
