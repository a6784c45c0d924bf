// Only the section is copied. A pointer that no clause names finds storage that is already mapped.
//@ launches: 2
int main(void) {
  int buffer[6] = {0, 1, 2, 3, 4, 5};
  int *p = buffer, first = 2, length = 3;
#pragma omp target map(tofrom : p[first:length])
  for (int i = first; i < first + length; i++)
    p[i] *= 10;
#pragma omp target data map(tofrom : buffer)
#pragma omp target
  p[0] = 9;
  return buffer[0] != 9 || buffer[1] != 1 || buffer[2] != 20 || buffer[4] != 40 || buffer[5] != 5;
}

// [13-19] CONTRACT-DAG: host launch __omp_offloading_D_F_main_l6 map-types = param+literal+implicit, param+literal+implicit, to+from+param{{$}}
// [22+] CONTRACT-DAG: host launch __omp_offloading_D_F_main_l6 map-types = param+literal+implicit, param+literal+implicit, to+from+param, attach{{$}}
// CONTRACT-DAG: host launch __omp_offloading_D_F_main_l10 map-types = param+implicit{{$}}
// CONTRACT-DAG: host launch __omp_offloading_D_F_main_l10 sizes = 0{{$}}
