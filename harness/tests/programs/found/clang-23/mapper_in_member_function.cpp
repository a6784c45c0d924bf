// Generated from seed 100033 of the profile maps. Cause: -fopenmp-version=52, aggregate, data member, implicit map of a struct or pointer, map through a mapper, mapper, mapper of a member, member function, nested struct, pointer, run-time bounds, struct.
#pragma omp declare target
int zero;
#pragma omp end declare target
struct T167 { int m169; };
#pragma omp declare mapper(T167 x) map(tofrom : x)
struct T163 { T167 m167; int m170; };
struct S1016 { T163 v163 = {{7}, 8}; void f() {
  int v165 = 3;
#pragma omp target
  { v165 = v163.m170 + 4; }
} };
int main() {
  int* v173 = new int[2]{3, 4};
  S1016().f();
#pragma omp target map(tofrom : v173[(zero + 0):(zero + 2)])
  {}
}
//@ flags: -fopenmp-version=52
//@ launches: 2
