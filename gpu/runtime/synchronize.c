// Barriers, locks, and the constructs that choose one thread.

#include "state.h"

// Barrier 0 is for the whole block of an SPMD kernel, 1 for the team of a parallel region, and 8
// for the main thread and the workers of a generic kernel.
KNOWN void __kmpc_barrier_simple_spmd(Location location, int32_t thread) { __syncthreads(); }

KNOWN void __kmpc_barrier_simple_generic(Location location, int32_t thread) {
  __asm__ volatile("barrier.sync 8;" ::: "memory");
}

// Waits for the warps that hold these threads. Returns whether any says that this is the last time.
static bool meet(uint32_t threads, bool is_last) {
  uint32_t was_last;
  __asm__ volatile("{ .reg .pred vote;\n"
                   "  setp.ne.u32 vote, %2, 0;\n"
                   "  barrier.red.or.pred vote, 1, %1, vote;\n"
                   "  selp.u32 %0, 1, 0, vote; }"
                   : "=r"(was_last)
                   : "r"((threads + WARP - 1) / WARP * WARP), "r"((uint32_t)is_last)
                   : "memory");
  return was_last;
}

void __kmpc_flush(Location location) { __nvvm_membar_gl(); }

void __kmpc_barrier(Location location, int32_t thread) {
  if (thread_count() > 1)
    meet(thread_count(), false);
}

// Cancellation is off, as OpenMP allows.
int32_t __kmpc_cancel(Location location, int32_t thread, int32_t kind) { return 0; }
int32_t __kmpc_cancellationpoint(Location location, int32_t thread, int32_t kind) { return 0; }
int32_t __kmpc_cancel_barrier(Location location, int32_t thread) {
  __kmpc_barrier(location, thread);
  return 0;
}

int32_t __kmpc_master(Location location, int32_t thread) { return thread_number() == 0; }
int32_t __kmpc_single(Location location, int32_t thread) { return thread_number() == 0; }
int32_t __kmpc_masked(Location location, int32_t thread, int32_t chosen) {
  return (int32_t)thread_number() == chosen;
}
void __kmpc_end_master(Location location, int32_t thread) {}
void __kmpc_end_single(Location location, int32_t thread) {}
void __kmpc_end_masked(Location location, int32_t thread) {}

// One thread runs all of an ordered loop.
void __kmpc_ordered(Location location, int32_t thread) {}
void __kmpc_end_ordered(Location location, int32_t thread) {}

uint64_t __kmpc_warp_active_thread_mask(void) {
  uint32_t mask;
  __asm__ volatile("activemask.b32 %0;" : "=r"(mask));
  return mask;
}

void __kmpc_syncwarp(uint64_t mask) {
  __asm__ volatile("bar.warp.sync %0;" ::"r"((uint32_t)mask) : "memory");
}

INLINE void fence(Scope scope) {
  if (scope == DEVICE)
    __nvvm_membar_gl();
  else
    __nvvm_membar_cta();
}

INLINE bool try_lock(uint32_t *word, Scope scope) {
  // A stronger order would add fences that reach every team.
  uint32_t open = 0;
  bool was_free = __atomic_compare_exchange_n(word, &open, 1, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
  if (was_free)
    fence(scope);
  return was_free;
}

INLINE void lock(uint32_t *word, Scope scope) {
  while (!try_lock(word, scope))
    ;
}

INLINE void unlock(uint32_t *word, Scope scope) {
  fence(scope);
  *(volatile uint32_t *)word = 0;
}

// OpenMP's `critical` and its locks bind to one team, so the simulator reports a race between teams
// that rely on them.
void __kmpc_critical(Location location, int32_t thread, uint32_t *name) { lock(name, TEAM); }
void __kmpc_end_critical(Location location, int32_t thread, uint32_t *name) { unlock(name, TEAM); }

// An atomic instruction cannot reach a thread's own stack. No other thread can, either.
static bool is_private(const uint32_t *word) { return __nvvm_isspacep_local(word); }

void omp_init_lock(uint32_t *word) { *(volatile uint32_t *)word = 0; }
void omp_destroy_lock(uint32_t *word) {}
void omp_unset_lock(uint32_t *word) { unlock(word, TEAM); }
int omp_test_lock(uint32_t *word) {
  return is_private(word) ? !*(volatile uint32_t *)word && (*word = 1) : try_lock(word, TEAM);
}
void omp_set_lock(uint32_t *word) {
  while (!omp_test_lock(word))
    ;
}
