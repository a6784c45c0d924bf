// A host team inside a data region sees the device's value of a global pointer.
//@ launches: 1
int *cursor;

int main(void) {
  int values[2] = {1, 2}, seen = 0;
  cursor = values;
#pragma omp target data map(to : cursor[0:2]) use_device_ptr(cursor)
  {
    values[1] = 20;
#pragma omp parallel num_threads(1)
#pragma omp target is_device_ptr(cursor) map(from : seen)
    seen = cursor[1];
  }
  return seen != 2 || cursor != values;
}
//@ [19+ nvptx64] known: run memory stale-device-copy
//@ because: the kernel reads the old value, to show that the device has a copy of its own
