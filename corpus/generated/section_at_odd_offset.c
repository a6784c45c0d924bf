// On the device, the array's start is not aligned as the host's is.
//@ only: 22
//@ devices: nvptx64
//@ flags: -O2
//@ launches: 1
int main(void) {
  int cells[8] = {1, 2, 3, 4, 5, 6, 7, 8};
#pragma omp target map(cells[3:5])
  cells[3] = cells[4] + cells[5] + cells[6] + cells[7];
  return cells[3] != 26;
}
