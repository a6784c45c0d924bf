// Each time has too few digits to vary between runs. SLOW stands in for a slower candidate, and STEP
// for one that miscomputes the simulated time. With LIMIT, the clock decides how many steps are made.
#include <omp.h>
#include <stdio.h>
#include <sys/resource.h>
#include <time.h>
#ifndef STEP
#define STEP 0.25
#endif
static double user_time(void) {
  struct rusage usage;
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_utime.tv_sec + usage.ru_utime.tv_usec * 1e-6;
}
int main(void) {
  double start = omp_get_wtime(), user = user_time(), simulated = 0;
  clock_t ticks = clock();
  struct timespec before, after;
  timespec_get(&before, TIME_UTC);
  for (int step = 0; step < 40; step++) {
#ifdef LIMIT
    if (omp_get_wtime() > start + LIMIT)
      break;
#endif
#pragma omp target map(simulated)
    simulated += STEP;
  }
#ifdef SLOW
  while (user_time() < user + 0.6)
    for (volatile int spin = 0; spin < 1000000; spin++) {
    }
#endif
  timespec_get(&after, TIME_UTC);
  printf("simulated time %.2f s\n", simulated);
  printf("Runtime: %.0f seconds\n", omp_get_wtime() - start);
  printf("cpu %.0f, user %.0f\n", (double)(clock() - ticks) / CLOCKS_PER_SEC, user_time() - user);
  printf("took %.0f\n", after.tv_sec - before.tv_sec + (after.tv_nsec - before.tv_nsec) * 1e-9);
}
