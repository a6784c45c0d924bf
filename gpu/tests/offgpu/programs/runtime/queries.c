// OpenMP leaves these answers open on a device.
#include <omp.h>
#include <stdio.h>
int main(void) {
  int initial, final, place;
#pragma omp target map(from : initial, final, place)
  initial = omp_get_initial_device(), final = omp_in_final(), place = omp_get_place_num();
  printf("initial %d final %d place %d\n", initial, final, place);
}
