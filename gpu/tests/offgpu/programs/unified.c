// Right result: exits with 0. With an argument, the kernel uses an address that the host lacks too.
#include <stdlib.h>
#pragma omp requires unified_shared_memory

int main(int count, char **words) {
  int *cells = calloc(5000, sizeof *cells), step = 3, *reached = count > 1 ? (int *)8192 : &step;
#pragma omp target teams distribute parallel for
  for (int i = 0; i < 5000; i += 2)
    cells[i] = *reached * i;
  for (int i = 0; i < 5000; i++)
    if (cells[i] != (i % 2 ? 0 : 3 * i))
      return 1;
}
