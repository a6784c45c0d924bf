// Prints 4950. With an argument, the loop writes past its section.
#include <stdio.h>
#include <stdlib.h>

int main(int count, char **words) {
  int *cells = calloc(200, sizeof *cells), end = 99 + count, sum = 0;
#pragma acc data copyout(cells[0 : 100])
  {
#pragma acc parallel loop
    for (int i = 0; i < end; i++) cells[i] = i;
#pragma acc parallel loop reduction(+ : sum)
    for (int i = 0; i < 100; i++) sum += cells[i];
  }
  printf("%d\n", sum);
}
