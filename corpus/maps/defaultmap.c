// `defaultmap` changes the implicit map of a whole category.
//@ launches: 3
int main(void) {
  int scalar = 1, row[2] = {1, 2}, seen = 0;
#pragma omp target defaultmap(tofrom : scalar)
  scalar += 1;
#pragma omp target defaultmap(to : aggregate) defaultmap(from : scalar)
  {
    seen = row[1];
    row[1] = 0;
  }
#pragma omp target defaultmap(firstprivate) map(tofrom : seen)
  seen += ++row[0] + ++scalar;
  return scalar != 2 || row[0] != 1 || row[1] != 2 || seen != 7;
}

// CONTRACT-DAG: host launch __omp_offloading_D_F_main_l5 map-types = to+from+param+implicit{{$}}
// CONTRACT-DAG: host launch __omp_offloading_D_F_main_l7 map-types = from+param+implicit, to+param+implicit{{$}}
