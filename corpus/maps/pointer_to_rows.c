// A section of a section behind a pointer has no attach slot; one row's has.
//@ launches: 2
int main(void) {
  int storage[2][4] = {{1}, {2}};
  int (*rows)[4] = storage;
#pragma omp target map(rows[0:2][0:4])
  rows[1][3] = rows[0][0] + 10;
#pragma omp target map(rows[1][0:4])
  rows[1][3] += rows[1][0];
  return storage[1][3] != 13;
}

// CONTRACT-DAG: host launch __omp_offloading_D_F_main_l6 map-types = to+from+param{{$}}
// [22] CONTRACT-DAG: host launch __omp_offloading_D_F_main_l8 map-types = to+from+param, attach{{$}}
