// Generated from seed 100001 of the profile maps. Cause: aggregate, array of structs, map through a mapper, mapper, named mapper, nested struct, reference parameter, struct.
long expected[] = {5, -1}, checks, wrong;
void check(long seen) { if (long right = expected[checks < 1 ? checks++ : 1]; seen != right)
  wrong = __builtin_printf("check %ld saw %ld, not %ld\n", checks, seen, right); }
struct T67 { int m69; };
struct T65 { T67 m66[1]; };
#pragma omp declare mapper(deep65 : T65 x) map(tofrom : x)
void f432(T65 &v65) {
#pragma omp target map(mapper(deep65), tofrom : v65)
  {}
}
int main() {
  T65 v65 = {{{5}}};
  f432(v65);
  check(v65.m66[0].m69);
  return wrong || checks != 1;
}
//@ devices: nvptx64
//@ launches: 1
