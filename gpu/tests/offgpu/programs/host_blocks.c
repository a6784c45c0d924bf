// Right result: exits with 0. The arguments `after` and `before` make the kernel miss a block by one.
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>
#pragma omp requires unified_shared_memory

static void *churn(void *unused) {
  for (int round = 0; round < 100000; round++)
    free(realloc(malloc(round % 500), round % 900 + 1));
  return unused;
}

int main(int count, char **words) {
  // A child must not inherit a lock that another thread's `malloc` holds.
  pthread_t other;
  pthread_create(&other, 0, churn, 0);
  for (int child = 0; child < 8; child++)
    if (fork() == 0)
      _exit(malloc(1) == 0);
    else
      wait(0);
  pthread_join(other, 0);

  char **rows = malloc(64 * sizeof *rows);
  for (int row = 0; row < 64; row++)
    rows[row] = row % 3 == 0   ? calloc(row + 1, 1)
                : row % 3 == 1 ? realloc(malloc(500), row + 1)
                               : aligned_alloc(1, row + 1);
  int shift = count == 1 ? 0 : strcmp(words[1], "after") == 0 ? 1 : -1;
#pragma omp target teams distribute parallel for
  for (int row = 0; row < 64; row++)
    for (int column = 0; column <= row; column++)
      rows[row][column + shift * (row == 7)] = column;
  return rows[63][63] != 63 || rows[7][7] != 7;
}
