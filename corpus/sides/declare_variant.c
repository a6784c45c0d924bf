// A variant is chosen for each side by the device's kind, in both forms of the directive.
//@ launches: 1
int off_host(void) { return 2; }
#pragma omp declare variant(off_host) match(device = {kind(nohost)})
int place(void) { return 1; }

int tens(void) { return 10; }
#pragma omp begin declare variant match(device = {kind(nohost)})
int tens(void) { return 20; }
#pragma omp end declare variant

int main(void) {
  int r = 0;
#pragma omp target map(from : r)
  r = place() + tens();
  return r != 22 || place() + tens() != 11;
}

// CONTRACT-DAG: device kernel __omp_offloading_D_F_main_l14 reaches = off_host, tens$ompvariant
