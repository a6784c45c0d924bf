// Programs whose races offgpu cannot rule out. The argument chooses one.
#include <omp.h>
#include <pthread.h>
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
  int *a = malloc(n * sizeof *a);
  if IS("thread") {
    pthread_t thread;
    pthread_create(&thread, NULL, launch, &launches);
    pthread_join(thread, NULL);
  } else if IS("lock") {
#pragma omp parallel num_threads(2)
#pragma omp critical
    launch(&launches);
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
