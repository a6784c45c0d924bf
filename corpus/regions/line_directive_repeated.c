// Two regions that appear on one line of a missing file keep their physical lines.
//@ launches: 2
int main(void) {
  int r = 0;
#line 7 "missing.in"
#pragma omp target map(r)
  r += 1;
#line 7 "missing.in"
#pragma omp target map(r)
  r += 10;
  return r != 11;
}

// CONTRACT-DAG: host launch __omp_offloading_D_F_main_l6 call
// CONTRACT-DAG: host launch __omp_offloading_D_F_main_l9 call
