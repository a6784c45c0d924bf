// The cleanup for `new` lies among the data region's blocks, and names the host's variable.
//@ only: 22
//@ devices: x86_64
//@ flags: -O2
//@ launches: 1
int main() {
  int value = 2;
  int **rows = new int *{new int[2]{5, 6}};
#pragma omp target data map(value) use_device_addr(value)
#pragma omp target has_device_addr(value) map(rows[0:1])
  value = 3;
  delete[] rows[0];
  delete rows;
  return value != 3;
}
