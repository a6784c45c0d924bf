// `omp_is_initial_device` is false in a kernel and in what it calls, and true in a fallback.
//@ launches: 1
#include <omp.h>

static int where(void) { return omp_is_initial_device() ? 1 : 2; }

static int ask(int offload) {
  int answer = 0;
#pragma omp target if(offload) map(from : answer)
  answer = 10 * where() + omp_is_initial_device();
  return answer;
}

int main(void) { return ask(1) != 20 || ask(0) != 11 || where() != 1; }
