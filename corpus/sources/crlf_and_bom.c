// This file starts with a byte order mark, and its lines end in CR LF, also in a continued pragma.
//@ launches: 1
int main(void) {
  int r = 0;
  // HOST: @.__omp_offloading_D_F_main_l[[@LINE+1]].region_id = weak constant i8 0
#pragma omp target \
    map(from : r)
  r = 3;
  return r != 3;
}
