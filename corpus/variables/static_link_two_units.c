// One file is built twice, and each unit has its own file-static `link` variable.
//@ only: 22
//@ devices: x86_64
//@ flags: -DUNIT=1
//@ unit: static_link_two_units.c -UUNIT -DUNIT=2
//@ launches: 1
static int own = UNIT;
#pragma omp declare target link(own)
#if UNIT == 2
int other(void) { return own; }
#pragma omp declare target to(other)
void enter_other(void) {
#pragma omp target enter data map(to : own)
}
#else
int other(void);
void enter_other(void);
int main(void) {
  int both = 0;
  enter_other();
#pragma omp target map(to : own) map(from : both)
  both = 10 * own + other();
  return both != 12;
}
#endif
//@ [clang] audit: weak-collision
//@ known: * own_F*_decl_tgt_ref_ptr presence
//@ known: host launch * slot-*
//@ known: host data * slot-*
//@ known: device kernel * reaches
//@ known: reference miscomputes
//@ because: clang gives both variables one reference pointer
