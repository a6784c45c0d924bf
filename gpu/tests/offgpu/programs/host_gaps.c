// Programs whose mistakes offgpu cannot rule out. The argument chooses one.
#include <omp.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define IS(name) (!strcmp(words[1], name))

static void *launch(void *count) {
  int *own = count;
#pragma omp target map(own[0 : 1])
  own[0]++;
  return NULL;
}

int main(int count, char **words) {
  int launches = 0, n = IS("long-region") || IS("long-region-alone") ? 1 << 22 : 1 << 10;
  // The many readers must all read one page.
  int *a = aligned_alloc(4096, n * sizeof *a);
  if IS("thread") {
    pthread_t thread;
    pthread_create(&thread, NULL, launch, &launches);
    pthread_join(thread, NULL);
  } else if IS("lock") {
#pragma omp parallel num_threads(2)
#pragma omp critical
    launch(&launches);
  } else if IS("library") {
#pragma omp target data map(to : launches)
    {
      launch(&launches);
      sscanf("7", "%d", &launches);
    }
  } else if (IS("many-readers") || IS("many-awaited-readers")) {
    memset(a, 0, n * sizeof *a);
#pragma omp target enter data map(to : a[0 : n])
    for (int i = 0; i < 300; i++) {
#pragma omp target nowait depend(in : a[i]) map(a[0 : n])
      a[500 + i] = a[i];
    }
    int awaited = IS("many-readers") ? 0 : 300;
    for (int i = 0; i < awaited; i++) {
#pragma omp taskwait depend(out : a[i])
    }
#pragma omp target map(a[0 : n])
    a[0] = 1;
#pragma omp taskwait
#pragma omp target exit data map(from : a[0 : n])
  } else {
    int is_alone = IS("long-region-alone");
#pragma omp parallel num_threads(2)
    {
#pragma omp for
      for (int i = 0; i < n; i++)
        a[i] = i;
#pragma omp single
      if (!is_alone)
        launch(a);
    }
    launch(a);
  }
}
