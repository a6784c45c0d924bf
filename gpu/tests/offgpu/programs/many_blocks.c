// Enough blocks for every core. With an argument, each block also writes into the next one's part.
#include <stdio.h>

enum { SIZE = 1 << 17 };
static double cells[SIZE + 1];

int main(int count, char **words) {
  double total = 0;
  for (int round = 0; round < 3; round++) {
#pragma omp target teams distribute parallel for map(cells)
    for (int i = 0; i < SIZE; i++) {
      cells[i] += 1.0 / (i + 1);
      if (count > 1 && i > SIZE / 2 && i % 1024 == 1023)
        cells[i + 1] = i;
    }
#pragma omp target teams distribute parallel for map(to : cells) reduction(+ : total)
    for (int i = 0; i < SIZE; i++)
      total += cells[i];
  }
  printf("%a\n", total);
}
