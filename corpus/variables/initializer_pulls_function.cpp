// A later `declare target` on a static variable brings its initializer's callees to the device.
//@ launches: 1
int base() { return 40; }
int foo() { return base() + 2; }
int host_only() { return 0; }
static int c = foo();
#pragma omp declare target(c)

int main() {
  int r = 0;
  c = host_only();
#pragma omp target map(from : r)
  r = c;
  return r != 42;
}

// DEVICE-DAG: define {{.*}}@_Z3foov(
// DEVICE-DAG: define {{.*}}@_Z4basev(
// CONTRACT-NOT: host_only
