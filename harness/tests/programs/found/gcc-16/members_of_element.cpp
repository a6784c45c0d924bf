// Generated from seed 100001 of the profile maps. Cause: aggregate, array of structs, items out of order, mapped member, mapped pointee of a member, mapped pointer, part of an element, parts of the first or last mapped member, pointer, pointer member, pointer with its pointee, several members, struct.
struct T252 { int m253; int m254; };
struct T262 { int* m264; };
struct T276 { int m278; };
int main() {
  T252 v251[3] = {{7, 8}, {10, 11}, {13, 14}};
  T262 v262 = {new int[2]{19, 20}};
  T276 v275[2] = {{32}, {36}};
#pragma omp target map(tofrom : v251[2].m254) map(tofrom : v262.m264[0:2]) map(tofrom : v275[1]) map(tofrom : v262.m264) map(tofrom : v251[2].m253)
  {}
}
//@ devices: nvptx64
//@ launches: 1
