// Under `use_device_addr`, a section through a reference has the address that the runtime reports.
//@ only: 22
//@ launches: 1
#include <omp.h>
#include <stdio.h>
struct Gauge {
  long *&marks;
  bool check() {
    bool same = false;
#pragma omp target data map(to: marks[0:4])
    {
      void *want = omp_get_mapped_ptr(&marks[1], omp_get_default_device());
#pragma omp target data use_device_addr(marks[1:2])
      same = want && (void *)&marks[1] == want;
    }
    return same;
  }
};
static bool local(long *&marks) {
  bool same = false;
#pragma omp target data map(to: marks[0:4])
  {
    void *want = omp_get_mapped_ptr(&marks[1], omp_get_default_device());
#pragma omp target data use_device_addr(marks[1:2])
    same = want && (void *)&marks[1] == want;
  }
  return same;
}
int main() {
  long store[4] = {0}, *p = store;
  Gauge g{p};
#pragma omp target
  {}
  bool a = g.check(), b = local(p);
  printf("%d %d\n", a, b);
  return !(a && b);
}
//@ known: reference miscomputes
//@ because: clang binds the reference to the section's first element, as if the pointer were stored there
