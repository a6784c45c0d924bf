// Right result: two threads count under one lock. With an argument, a third one does so without it.
#include <omp.h>

int main(int arguments, char **words) {
  int count = 0;
  omp_lock_t lock;
#pragma omp target map(count, lock)
  {
    omp_init_lock(&lock);
#pragma omp parallel num_threads(64)
    if (omp_get_thread_num() % 32 == 0) {
      omp_set_lock(&lock);
      count++;
      omp_unset_lock(&lock);
    } else if (arguments > 1 && omp_get_thread_num() == 1)
      count++;
  }
}
