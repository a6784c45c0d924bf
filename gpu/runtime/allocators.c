// OpenMP's allocators. All take from the heap, where the simulator aligns each block to far more than a
// page.

#include "state.h"

typedef struct {
  int32_t key;
  uintptr_t value;
} Trait;

// The numbers are those of `omp.h`.
enum { DEFAULT_ALLOCATOR = 1, POOL_SIZE = 4, FALLBACK = 5, NULL_FALLBACK = 12, ABORT_FALLBACK = 13 };

// The handle of the program's own allocator has these bits, and below them the size of its pool. Only
// a request that is larger than the whole pool fails.
#define IS_OWN ((uintptr_t)1 << 63)
#define GIVES_NULL ((uintptr_t)1 << 62)
#define ABORTS ((uintptr_t)1 << 61)
#define POOL (ABORTS - 1)

uintptr_t omp_init_allocator(uintptr_t space, int count, const Trait *traits) {
  uintptr_t pool = POOL, fallback = 0;
  for (const Trait *trait = traits; trait < traits + count; trait++) {
    if (trait->key == POOL_SIZE && trait->value < POOL)
      pool = trait->value;
    if (trait->key == FALLBACK)
      fallback = trait->value == NULL_FALLBACK ? GIVES_NULL : trait->value == ABORT_FALLBACK ? ABORTS : 0;
  }
  return IS_OWN | fallback | pool;
}

void omp_destroy_allocator(uintptr_t allocator) {}
uintptr_t omp_get_default_allocator(void) { return DEFAULT_ALLOCATOR; }

void *omp_alloc(size_t size, uintptr_t allocator) {
  bool is_too_large = (allocator & IS_OWN) && size > (allocator & POOL);
  if (is_too_large && (allocator & ABORTS))
    stop("an allocator's pool is too small, and its fallback is to abort");
  return size == 0 || (is_too_large && (allocator & GIVES_NULL)) ? NULL : malloc(size);
}

void *omp_calloc(size_t count, size_t size, uintptr_t allocator) {
  char *bytes = omp_alloc(count * size, allocator);
  if (bytes)
    __builtin_memset(bytes, 0, count * size);
  return bytes;
}

void omp_free(void *pointer, uintptr_t allocator) { free(pointer); }

void *omp_aligned_alloc(size_t alignment, size_t size, uintptr_t allocator) {
  return omp_alloc(size, allocator);
}
void *omp_aligned_calloc(size_t alignment, size_t count, size_t size, uintptr_t allocator) {
  return omp_calloc(count, size, allocator);
}

// The compiler calls these for `allocate` and `uses_allocators`.
void *__kmpc_alloc(int32_t thread, size_t size, void *allocator) {
  return omp_alloc(size, (uintptr_t)allocator);
}
void *__kmpc_aligned_alloc(int32_t thread, size_t alignment, size_t size, void *allocator) {
  return omp_alloc(size, (uintptr_t)allocator);
}
void __kmpc_free(int32_t thread, void *pointer, void *allocator) { free(pointer); }
void *__kmpc_init_allocator(int32_t thread, void *space, int32_t count, const Trait *traits) {
  return (void *)omp_init_allocator((uintptr_t)space, count, traits);
}
void __kmpc_destroy_allocator(int32_t thread, void *allocator) {}
