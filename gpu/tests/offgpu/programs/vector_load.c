// Loads four words of an array of five shorts, as LLVM does for an aligned one. The argument says what is used.
#include <stdio.h>
#include <string.h>

#pragma omp declare target
static inline unsigned word(short *cells, int index) {
  unsigned words[4] = {0};
#ifdef __NVPTX__
  __asm__ volatile("ld.v4.b32 {%0, %1, %2, %3}, [%4];"
                   : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])
                   : "l"(cells));
#endif
  return words[index];
}
#pragma omp end declare target

int main(int count, char **words) {
  _Alignas(16) short cells[5] = {1, 2, 3, 4, 5};
  int result;
  if (!strcmp(words[1], "last-short")) {
#pragma omp target map(to : cells) map(from : result)
    result = word(cells, 2) & 0xffff;
  } else if (!strcmp(words[1], "next-short")) {
#pragma omp target map(to : cells) map(from : result)
    result = 1 + (word(cells, 2) >> 16);
  } else {
#pragma omp target map(to : cells) map(from : result)
    result = word(cells, 3);
  }
  printf("%d\n", result);
}
