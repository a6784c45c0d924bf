// Generated from seed 100001 of the profile maps. Cause: aggregate, data member, data region, member function, offset, section.
struct S173 { int v35[2] = {1, 2}; void f() {
#pragma omp target data map(tofrom : v35[1:1])
  {
#pragma omp target map(tofrom : v35[1:1])
    { v35[1] = 12; }
  }
} };
int main() { S173().f(); }
//@ devices: nvptx64
//@ launches: 1
