// `if(0)` makes no entry: no row, no record and no kernel. The host runs the body.
//@ launches: 0
int main(void) {
  int r = 0;
#pragma omp target if(0) map(tofrom : r)
  r += 1;
#pragma omp target if(sizeof(char) > 1) map(tofrom : r)
  r += 2;
  return r != 3;
}

// HOST: define internal void @__omp_offloading_D_F_main_l5(
// CONTRACT-NOT: {{entry|launch|kernel| row }}
// DEVICE-NOT: omp_offload
