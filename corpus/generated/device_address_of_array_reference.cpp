// A section of a reference to an array goes from `use_device_addr` to `has_device_addr`.
//@ only: 22
//@ launches: 1
void fill(int (&cells)[2]) {
#pragma omp target data map(cells[0:2]) use_device_addr(cells[0:2])
#pragma omp target has_device_addr(cells[0:2])
  cells[1] = 19;
}

int main() {
  int cells[2] = {1, 2};
  fill(cells);
  return cells[1] != 19;
}
//@ known: reference miscomputes
//@ known: host launch __omp_offloading_D_F__Z4fillRA2_i_l6 slot-1
//@ because: clang passes the address of a temporary on the host to the kernel
