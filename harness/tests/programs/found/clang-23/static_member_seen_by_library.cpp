// Generated from seed 100027 of the profile units. Cause: declare target, several units, shared library, static member.
void check(long seen);
#if UNIT == 0
long expected[] = {2, -1}, checks, wrong;
void check(long seen) { if (long right = expected[checks < 1 ? checks++ : 1]; seen != right)
  wrong = __builtin_printf("check %ld saw %ld, not %ld\n", checks, seen, right); }
#endif
#pragma omp declare target
struct H154 { static int v154; };
#if UNIT == 0
int H154::v154 = 2;
#endif
#pragma omp end declare target
#if UNIT == 0
int main() {
  check(H154::v154);
  return wrong || checks != 1;
}
#endif
//@ shared-unit: static_member_seen_by_library.cpp -DUNIT=1
//@ launches: 0
//@ devices: nvptx64
