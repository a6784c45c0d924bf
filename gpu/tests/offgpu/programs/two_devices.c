// Device 1 reads what device 0 has changed in its own copy, unless the argument says otherwise.
#include <string.h>

int main(int count, char **arguments) {
  const char *how = arguments[1];
  int a[4] = {1, 1, 1, 1}, got = 0, index = !strcmp(how, "apart");
#pragma omp target enter data map(to : a) device(0)
#pragma omp target device(0)
  a[0] = 2;
  if (!strcmp(how, "updated")) {
#pragma omp target update from(a) device(0)
  }
  if (!strcmp(how, "unmapped")) {
#pragma omp target exit data map(delete : a) device(0)
  }
#pragma omp target map(to : a, index) map(from : got) device(1)
  got = a[index];
#pragma omp target exit data map(from : a) device(0)
  return got == 0;
}
