// Gives stale data to a function, which the argument chooses. With -DLIBRARY it is the library.
#include <stdlib.h>
#include <string.h>

extern "C" int free_energy(int *values);
extern "C" int pool_free(int *values);
int block_free(int *values);

#ifdef LIBRARY
int free_energy(int *values) { return *values; }
int pool_free(int *) { return 0; }
int block_free(int *) { return 0; }
#else
#define IS(name) (!strcmp(words[1], name))

static int ignore(int *) { return 0; }

int main(int count, char **words) {
  int *a = (int *)calloc(4000, sizeof *a);
  void (*volatile deleter)(void *) = free;
  int (*volatile function)(int *) = IS("pointer") ? free_energy : ignore;
#pragma omp target data map(to : a[0 : 4000])
  {
#pragma omp target
    for (int i = 0; i < 4000; i++)
      a[i] = 1;
    if IS("free")
      pool_free(a);
    else if IS("mangled-free")
      block_free(a);
    else if IS("energy")
      free_energy(a);
    else if (!IS("deleter"))
      function(a);
  }
  deleter(a);
}
#endif
