// Stands in for a GPU and its OpenMP runtime. Each GPU thread is a CPU thread, and blocks run one
// after another. GPU_THREADS sets the size of a block.

#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { WARP = 32, MOST_THREADS = 1024, MOST_BARRIERS = 100 };

// Only the master/worker scheme defines this.
extern __attribute__((weak)) int64_t __tgt_work_id;

static struct Block {
  pthread_mutex_t lock;
  pthread_cond_t released;
  int number, threads, running, waiting, barriers;
  void (*kernel)(void *);
  void *arguments;
} block = {.lock = PTHREAD_MUTEX_INITIALIZER, .released = PTHREAD_COND_INITIALIZER};
static pthread_mutex_t one_launch = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local int thread;

static void fail(const char *what) {
  fprintf(stderr, "gpu: %s\n", what);
  _Exit(70);
}

// As on a GPU, a barrier waits only for the threads that have not exited.
static void release_if_all_wait(void) {
  if (block.waiting == 0 || block.waiting < block.running)
    return;
  if (++block.barriers > MOST_BARRIERS)
    fail("the workers never exit");
  block.waiting = 0;
  pthread_cond_broadcast(&block.released);
}

void gpu_barrier(void) {
  pthread_mutex_lock(&block.lock);
  int passed = block.barriers;
  block.waiting++;
  release_if_all_wait();
  while (block.barriers == passed)
    pthread_cond_wait(&block.released, &block.lock);
  pthread_mutex_unlock(&block.lock);
}

static void *run_thread(void *number) {
  thread = (int)(intptr_t)number;
  block.kernel(block.arguments);
  pthread_mutex_lock(&block.lock);
  block.running--;
  release_if_all_wait();
  pthread_mutex_unlock(&block.lock);
  return NULL;
}

void gpu_launch(void (*kernel)(void *), void *arguments, int blocks) {
  static pthread_t threads[MOST_THREADS];
  const char *size = getenv("GPU_THREADS");
  pthread_mutex_lock(&one_launch);
  block.kernel = kernel;
  block.arguments = arguments;
  block.threads = size ? atoi(size) : WARP + 1;
  for (block.number = 0; block.number < blocks; block.number++) {
    block.running = block.threads;
    block.barriers = 0;
    // Shared memory starts with whatever was there before.
    if (&__tgt_work_id)
      __tgt_work_id = 1;
    for (intptr_t number = 0; number < block.threads; number++)
      if (pthread_create(&threads[number], NULL, run_thread, (void *)number))
        fail("cannot start a thread");
    for (int number = 0; number < block.threads; number++)
      pthread_join(threads[number], NULL);
  }
  pthread_mutex_unlock(&one_launch);
}

int gpu_tid(void) { return thread; }
int gpu_ntid(void) { return block.threads; }
int gpu_ctaid(void) { return block.number; }
int gpu_warpsize(void) { return WARP; }

// Prints one conversion at a time, each from its naturally aligned place in the buffer.
int gpu_vprintf(const char *format, const char *buffer) {
  int printed = 0;
  for (size_t at = 0; *format;) {
    size_t length = *format == '%' ? strcspn(format + 1, "diuxcspefg%") + 2 : strcspn(format, "%");
    char *piece = strndup(format, length), kind = *format == '%' ? format[length - 1] : '%';
    size_t size = kind == '%' ? 0 : strpbrk(piece, "lzspefg") ? 8 : 4;
    union { int64_t bits; double real; } value = {0};
    at = size ? (at + size - 1) / size * size : at;
    if (size)
      memcpy(&value, buffer + at, size);
    printed += strchr("efg", kind) ? printf(piece, value.real) : printf(piece, value.bits);
    free(piece);
    at += size;
    format += length;
  }
  return printed;
}

// In generic mode the first lane of the last warp runs the region, and the others wait for it.
int __kmpc_target_init(const char *environment, void *launch) {
  (void)launch;
  if (environment[2] != 1)
    fail("the kernel is not in generic mode");
  if (thread == ((block.threads - 1) & ~(WARP - 1)))
    return -1;
  gpu_barrier();
  return thread;
}

void __kmpc_target_deinit(void) { gpu_barrier(); }

void __kmpc_kernel_init(int handle, int thread_limit) {
  printf("init %d %d on thread %d\n", handle, thread_limit, thread);
}

int omp_get_thread_num(void) { return 0; }
int omp_get_num_threads(void) { return 1; }
int omp_in_parallel(void) { return 0; }
int omp_get_num_teams(void) { fail("the league's size must not depend on the launch"); return 0; }
