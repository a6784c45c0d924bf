// Atomic updates that become compare-and-swap loops, at an offset from a pointer and from a global.
#include <stdio.h>

float lowest[2] = {9, 9};
#pragma omp declare target(lowest)

int main(void) {
  float highest[2] = {0, 0};
  double product[3] = {1, 1, 1};
#pragma omp target parallel for map(highest, product) map(always, from : lowest)
  for (int i = 1; i < 5; i++) {
    float value = i;
#pragma omp atomic compare
    if (highest[1] < value) { highest[1] = value; }
#pragma omp atomic compare
    if (lowest[1] > value) { lowest[1] = value; }
#pragma omp atomic
    product[2] *= i;
  }
  printf("%g %g %g\n", highest[1], lowest[1], product[2]);
}
