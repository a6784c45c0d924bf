// Right result: neither reduce nor export takes this file, since it prints `out[1]`, which nothing has written.
// With `map(tofrom : out)` it is well defined, and -fopenmp-cuda-mode breaks it on a GPU.
#include <stdio.h>
int main(void) {
  int out[2] = {0, 0};
#pragma omp target teams num_teams(1) map(from : out)
  {
    int count = 0;
#pragma omp parallel for
    for (int k = 0; k < 64; k++) {
#pragma omp atomic
      count++;
    }
    out[0] = count;
  }
  printf("%d %d\n", out[0], out[1]);
}
