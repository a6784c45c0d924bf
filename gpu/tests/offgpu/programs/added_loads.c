// Sound: LLVM makes each of these regions load more than the source does.
#include <omp.h>
#include <stdio.h>

struct Flags {
  unsigned kind : 3, id : 9;
};

int main(int count, char **words) {
  int limit = count, total = count, best = count, seen[64];
  struct Flags flags[64];
#pragma omp target map(limit)
  if (limit > 0)
    limit = 10;
#pragma omp target parallel num_threads(64) map(total) map(from : seen)
  {
    int own = omp_get_thread_num();
    seen[own] = own == 0 ? total : 0;
#pragma omp masked
    total = 5;
  }
#pragma omp target teams distribute parallel for map(best)
  for (int i = 0; i < 64; i++)
    if (i == 63)
      best += i;
#pragma omp target teams distribute parallel for map(from : flags)
  for (int i = 0; i < 64; i++) {
    flags[i].kind = 1;
    flags[i].id = i;
  }
  printf("%d %d %d %d\n", limit, total, best, flags[63].id);
}
