// The key follows #line: its line, and the ids of the file that it names, if that exists.
//@ launches: 2
int main(void) {
  int r = 0;
#line 100
#pragma omp target map(tofrom : r)
  r += 1;
#line 300 "/dev/null"
#pragma omp target map(tofrom : r)
  r += 2;
  return r != 3;
}

// CONTRACT-DAG: device kernel __omp_offloading_D_F_main_l100 linkage
// CONTRACT-DAG: device kernel __omp_offloading_D_F2_main_l300 linkage
