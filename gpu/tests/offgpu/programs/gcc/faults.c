// The argument chooses a fault. Without one the program is sound, and prints "4950 4950 100".
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int main(int count, char **words) {
  const char *fault = count > 1 ? words[1] : "";
  int *cells = calloc(200, sizeof *cells), *unmapped = cells, length = 100, turns = 0;
  long sum = 0;
  double total = 0;
  if (!strcmp(fault, "overrun")) {
#pragma omp target teams distribute parallel for map(cells[0 : length])
    for (int i = 0; i <= length; i++) cells[i] = i;
  } else if (!strcmp(fault, "race")) {
#pragma omp target teams distribute parallel for map(sum)
    for (int i = 0; i < length; i++) sum += i;
  } else if (!strcmp(fault, "narrow")) {
    short small = 0;
#pragma omp target parallel for map(small)
    for (int i = 0; i < length; i++) {
      if (i == 0) small = 1000;
#pragma omp atomic
      small++;
    }
  } else if (!strcmp(fault, "unwritten")) {
#pragma omp target map(alloc : cells[0 : length]) map(sum)
    if (cells[3]) sum = 1;
  } else if (!strcmp(fault, "host")) {
#pragma omp target is_device_ptr(unmapped)
    unmapped[0] = 1;
  } else {
    // GCC combines two reductions under a lock.
#pragma omp target teams distribute parallel for reduction(+ : sum, total)
    for (int i = 0; i < length; i++) sum += i, total += i;
#pragma omp target parallel for map(turns)
    for (int i = 0; i < length; i++)
#pragma omp critical
      turns++;
    // Its library swaps a byte through a word that reaches past the mapping.
    char small = 0;
#pragma omp target parallel for map(small)
    for (int i = 0; i < length; i++)
#pragma omp atomic
      small++;
    turns += small - length;
    printf("%ld %g %d\n", sum, total, turns);
  }
}
