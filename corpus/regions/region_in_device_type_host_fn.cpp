// Target region inside a function marked device_type(host).
//@ launches: 1
int drive() {
  int r = 0;
#pragma omp target map(from : r)
  r = 2;
  return r;
}
#pragma omp declare target to(drive) device_type(host)
int main() { return drive() != 2; }

// CONTRACT-DAG: device kernel __omp_offloading_D_F__Z5drivev_l5 linkage
// DEVICE-NOT: define {{.*}}@_Z5drivev(
