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
