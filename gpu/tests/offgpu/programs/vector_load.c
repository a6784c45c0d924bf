// Loads four elements of an array of three, as LLVM does for an aligned one. With an argument, it uses the fourth.
#include <stdio.h>

#pragma omp declare target
static inline int add_two(int *cells, int uses_last) {
  int first = 0, second, third = 0, fourth = 0;
#ifdef __NVPTX__
  __asm__ volatile("ld.v4.b32 {%0, %1, %2, %3}, [%4];"
                   : "=r"(first), "=r"(second), "=r"(third), "=r"(fourth)
                   : "l"(cells));
#endif
  return first + (uses_last ? fourth : third);
}
#pragma omp end declare target

int main(int count, char **words) {
  _Alignas(16) int cells[3] = {1, 2, 3};
  int sum;
  if (count == 1) {
#pragma omp target map(to : cells) map(from : sum)
    sum = add_two(cells, 0);
  } else {
#pragma omp target map(to : cells) map(from : sum)
    sum = add_two(cells, 1);
  }
  printf("%d\n", sum);
}
