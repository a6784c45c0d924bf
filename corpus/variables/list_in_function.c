// A list inside a function declares a global for the device.
//@ launches: 1
int level = 1;

int main(void) {
#pragma omp declare target to(level)
  int seen = 0;
  level = 5;
#pragma omp target map(from : seen)
  seen = level;
  return seen != 1;
}
//@ only: 22
//@ [19+ nvptx64] known: run memory stale-device-copy
//@ because: the kernel reads the old value, to show that the device has a copy of its own
