// Build twice (-DUNIT=1, -DUNIT=2) and link: a static function's region gets the same weak kernel name with different bodies.
// The name follows from the ABI, so the program is wrong with any toolchain, and it is not run.
//@ flags: -DUNIT=1
//@ unit: region_static_fn_two_units.cpp -UUNIT -DUNIT=2
#ifndef UNIT
#define UNIT 0
#endif
static int value() {
  int r = 0;
#pragma omp target map(from : r)
  r = UNIT;
  return r;
}
#if UNIT == 2
int other() { return value(); }
#elif UNIT == 1
int other();
int main() { return value() != 1 || other() != 2; }
#else
int main() { return value(); }
#endif

//@ audit: weak-collision
