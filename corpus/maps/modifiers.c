// `always` copies data that is already present, and a map without it does not. `close`, `present`
// and `ompx_hold` set their bits.
//@ launches: 2
int main(void) {
  int stale = 1, fresh = 1, sum = 0, near = 2;
#pragma omp target data map(ompx_hold, to : stale) map(to : fresh)
  {
    stale = fresh = 10;
#pragma omp target map(present, to : stale) map(always, to : fresh) map(from : sum)
    sum = stale + fresh;
  }
#pragma omp target map(always, close, tofrom : near)
  near *= 2;
  return sum != 11 || near != 4;
}

// CONTRACT-DAG: host data main/begin/1 map-types = to+hold, to{{$}}
// CONTRACT-DAG: host launch __omp_offloading_D_F_main_l9 map-types = from+param, to+param+present, to+always+param{{$}}
// CONTRACT-DAG: host launch __omp_offloading_D_F_main_l12 map-types = to+from+always+param+close{{$}}
//@ [19+ nvptx64] known: run memory stale-device-copy
//@ because: the kernel reads the old value, to show that the device has a copy of its own
