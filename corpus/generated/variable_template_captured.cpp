// A region writes a declare-target variable template, so the host's copy must not change.
long expected[] = {4, -1}, checks, wrong;
void check(long seen) { if (long right = expected[checks < 1 ? checks++ : 1]; seen != right)
  wrong = __builtin_printf("check %ld saw %ld, not %ld\n", checks, seen, right); }
#pragma omp declare target
template <int> int v3 = 4;
#pragma omp end declare target
int main() {
#pragma omp target defaultmap(tofrom : scalar)
  { v3<0> = 18; }
  check(v3<0>);
  return wrong || checks != 1;
}
//@ run
//@ [clang] audit: ignored-declare-target v3<0>
//@ known: reference miscomputes
//@ known: * _Z2v3ILi0EE presence
//@ known: host launch __omp_offloading_D_F_main_l9 map-types
//@ because: clang ignores declare target on a variable template, and maps it like any global
//@ [22+ nvptx64] known: run memory stale-host-copy
//@ because: the host reads the old value, to show that nothing was copied back
