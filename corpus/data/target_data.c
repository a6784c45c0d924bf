// Data stays on the device between regions, and comes back only when the outermost map ends.
//@ launches: 2
int main(void) {
  int values[3] = {1, 2, 3}, during = 0;
#pragma omp target data map(tofrom : values)
  {
#pragma omp target data map(tofrom : values[1:2])
#pragma omp target
    values[1] += 10;
    during = values[1];
#pragma omp target
    values[1] *= 2;
  }
  return during != 2 || values[1] != 24;
}

// CONTRACT-DAG: host data main/begin/1 sizes = 12{{$}}
// CONTRACT-DAG: host data main/begin/2 sizes = 8{{$}}
// CONTRACT-DAG: host data main/end/1 sizes = 8{{$}}
// CONTRACT-DAG: host data main/end/2 map-types = to+from{{$}}
//@ [22+ nvptx64] known: run memory stale-host-copy
//@ because: the host reads the old value, to show that nothing was copied back
