// A region in a header has the header's file id and line.
//@ launches: 2
#include "Inputs/negate.h"

int main(void) {
  int r = 0;
#pragma omp target map(from : r)
  r = 5;
  return negate(r) != -5;
}

// CONTRACT-DAG: device kernel __omp_offloading_D_F_main_l7 linkage
// CONTRACT-DAG: device kernel __omp_offloading_D_F2_negate_l3 linkage
