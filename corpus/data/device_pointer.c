// `use_device_ptr` gives a pointer its device value for the block, and `is_device_ptr` passes it on.
//@ launches: 1
int main(void) {
  int buffer[2] = {1, 2};
  int *p = buffer, was_translated = 0;
#pragma omp target data map(tofrom : p[0:2]) use_device_ptr(p)
  {
    was_translated = p != buffer;
#pragma omp target is_device_ptr(p)
    p[1] += 5;
  }
  return !was_translated || p != buffer || buffer[1] != 7;
}

// CONTRACT-DAG: host data main/begin/1 map-types = to+from+return
// CONTRACT-DAG: host launch __omp_offloading_D_F_main_l9 map-types = param+literal{{$}}
