// `use_device_addr` makes a name denote the device's copy, and `has_device_addr` passes it on.
//@ launches: 1
int main(void) {
  int row[2] = {1, 2};
  int *on_host = row, was_translated = 0;
#pragma omp target data map(tofrom : row)
#pragma omp target data use_device_addr(row)
  {
    was_translated = &row[0] != on_host;
#pragma omp target has_device_addr(row)
    row[1] += 5;
  }
  return !was_translated || row[1] != 7;
}

//@ [16] known: reference miscomputes
//@ [16] known: host launch *_l10 map-types
//@ because: clang maps the array of `has_device_addr` as if it were the host's
