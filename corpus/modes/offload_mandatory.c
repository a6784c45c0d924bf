// With mandatory offloading the host has no fallback: a byte of the kernel's name stands in.
//@ flags: -fopenmp-offload-mandatory
//@ launches: 1
//@ only: 15+
int main(void) {
  int r = 0;
#pragma omp target map(from : r)
  r = 8;
  return r != 8;
}

// HOST: @__omp_offloading_D_F_main_l7 = internal constant i8 0
// HOST-NOT: define {{.*}}@__omp_offloading_D_F_main_l7(
// CONTRACT-DAG: device kernel __omp_offloading_D_F_main_l7 writes-directly = yes
