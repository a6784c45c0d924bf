// At fault: the last iteration writes past the buffer.
#include "Kokkos_Core.hpp"
#include <omp.h>

static void set_next(int *cells, int i) { cells[i + 1] = i; }

int main() {
  int *cells = (int *)omp_target_alloc(8 * sizeof(int), 0);
  Kokkos::parallel_for(8, [=](int i) { set_next(cells, i); });
}
