// A continued pragma is keyed by its first line, and a _Pragma by the line of its expansion.
//@ launches: 3
#define PRAGMA(text) _Pragma(#text)
#define ON_DEVICE(variable) PRAGMA(omp target map(tofrom : variable))
#define BOTH_WAYS tofrom

int main(void) {
  int r = 0;
  // HOST-DAG: @.__omp_offloading_D_F_main_l[[@LINE+1]].region_id = weak constant i8 0
#pragma omp target \
    map(tofrom /* a comment */ \
        : r)
  r += 1;
  // HOST-DAG: @.__omp_offloading_D_F_main_l[[@LINE+1]].region_id = weak constant i8 0
  ON_DEVICE(r)
  r += 2;
  // HOST-DAG: @.__omp_offloading_D_F_main_l[[@LINE+1]].region_id = weak constant i8 0
#  pragma   omp   target   map (BOTH_WAYS:r)
  r += 4;
  return r != 7;
}
