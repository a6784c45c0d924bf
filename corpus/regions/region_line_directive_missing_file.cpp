// Target region under a #line directive naming a file that does not exist.
//@ launches: 1
int main() {
  int r = 0;
#line 500 "generated_elsewhere.in"
#pragma omp target map(from : r)
  r = 2;
  return r != 2;
}

// CONTRACT-DAG: device kernel __omp_offloading_D_F_main_l6 linkage
