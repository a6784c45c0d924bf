// Sound: the host writes one cell of pinned memory while a kernel runs that writes its neighbour.
#include <omp.h>
#include <stdio.h>

int main(void) {
  int *cells = omp_alloc(4 * sizeof(int), llvm_omp_target_host_mem_alloc);
  volatile int *started = &cells[2], *written = &cells[3];
  cells[0] = cells[1] = *started = *written = 0;
#pragma omp parallel sections num_threads(2)
  {
#pragma omp section
#pragma omp target is_device_ptr(cells)
    {
      __atomic_fetch_add(&cells[2], 1, __ATOMIC_SEQ_CST);
      while (!__atomic_fetch_add(&cells[3], 0, __ATOMIC_SEQ_CST))
        ;
      cells[0] = 1;
    }
#pragma omp section
    {
      while (!*started)
        ;
      cells[1] = 2;
      *written = 1;
    }
  }
  printf("%d %d\n", cells[0], cells[1]);
}
