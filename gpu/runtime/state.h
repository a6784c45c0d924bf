// What the runtime knows about a team and its threads.
//
// Only the outermost parallel region of a team gets more than one thread. So a thread's number in
// that region is its number in the block, and everywhere else it is 0.

#ifndef OFFGPU_STATE_H
#define OFFGPU_STATE_H

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { WARP = 32, MAX_THREADS = 1024, MAX_CAPTURES = 64 };

// Each unit that is compiled without LTO gets a private copy of the functions. Their variables must
// still be one: `retain` keeps clang from making them private too, and `weak` merges the copies.
#define SHARED __attribute__((address_space(3), loader_uninitialized, used, retain, weak))
// OpenMPOpt looks for calls to these by name, so they must survive the runtime's own compilation.
#define KNOWN __attribute__((noinline))
#define INLINE __attribute__((always_inline)) static inline

// The compiler's description of a source location, which nothing here reads.
typedef const struct Location *Location;

// The settings that a parallel region or a task inherits, and restores at its end.
// They fill one word, which the optimizer follows and the simulator checks as a whole.
typedef struct {
  uint64_t level : 16;
  // The size of the outermost region, or 1 outside it.
  uint64_t team_size : 16;
  // From omp_set_num_threads; 0 if it has not been called.
  uint64_t wanted_threads : 16;
  uint64_t has_schedule : 8, has_no_active_levels : 8;
} Thread;

// What omp_set_schedule set, and a thread's place in a loop that asks for one chunk at a time.
typedef struct {
  int32_t kind, chunk;
  uint64_t next, left, chunk_size;
} Schedule;

typedef struct {
#if __clang_major__ < 23
  uint32_t reduction_lock, teams_reduced;
  void *reduction_buffer;
#else
  // The second is in place of dynamic shared memory that a block has no room for.
  char *reduction_buffer, *fallback_memory;
  uint32_t teams_reduced, dynamic_bytes;
  uint8_t fallback;
#endif
} LaunchEnvironment;

typedef struct {
  bool is_spmd;
  LaunchEnvironment *launch;
  // In a generic kernel, the main thread leaves the next parallel region here for the workers.
  void *work;
  Thread parent;
  void **captures, *few_captures[MAX_CAPTURES];
} Team;

// libomptarget fills this in when it loads the image.
typedef struct {
  uint32_t debug_kind, devices, device_number, dynamic_shared_bytes;
  uint64_t clock_frequency;
  const struct { void *host, *device; } *indirect_functions;
  uint64_t indirect_function_count, hardware_parallelism;
} DeviceEnvironment;

SHARED Team __offgpu_team;
SHARED Thread __offgpu_threads[MAX_THREADS];
SHARED Schedule __offgpu_schedules[MAX_THREADS];
__attribute__((address_space(4), used, retain, weak, visibility("protected")))
DeviceEnvironment __omp_rtl_device_environment;

// NVIDIA's driver, and so the simulator, provides these.
void *malloc(size_t size);
void free(void *pointer);
int vprintf(const char *format, va_list arguments);
_Noreturn void __assertfail(const char *text, const char *file, unsigned line, const char *function,
                            size_t character_size);

#define REQUIRE(condition)                                                                         \
  ((condition) ? (void)0 : __assertfail(#condition, "offgpu's stand-in runtime", __LINE__, "", 1))

// Ends the kernel with a report whose headline is the reason.
INLINE _Noreturn void stop(const char *reason) { __assertfail(reason, "stop", 0, "", 1); }

KNOWN int8_t __kmpc_is_spmd_exec_mode(void);
KNOWN void __kmpc_barrier_simple_spmd(Location location, int32_t thread);
KNOWN void __kmpc_barrier_simple_generic(Location location, int32_t thread);
static bool meet(uint32_t threads, bool is_last);
// The threads that a lock excludes.
typedef enum { TEAM, DEVICE } Scope;
INLINE void fence(Scope scope);
INLINE void lock(uint32_t *word, Scope scope);
INLINE void unlock(uint32_t *word, Scope scope);

INLINE uint32_t hardware_thread(void) { return __nvvm_read_ptx_sreg_tid_x(); }
INLINE uint32_t hardware_threads(void) { return __nvvm_read_ptx_sreg_ntid_x(); }
INLINE uint32_t team_number(void) { return __nvvm_read_ptx_sreg_ctaid_x(); }
INLINE uint32_t team_count(void) { return __nvvm_read_ptx_sreg_nctaid_x(); }

INLINE int32_t shuffle_down(uint32_t members, int32_t value, int32_t distance, int32_t width) {
  __asm__ volatile("shfl.sync.down.b32 %0, %0, %1, %2, %3;"
                   : "+r"(value)
                   : "r"(distance), "r"((WARP - width) << 8 | (WARP - 1)), "r"(members));
  return value;
}

INLINE Thread *self(void) { return (Thread *)&__offgpu_threads[hardware_thread()]; }
INLINE Schedule *own_schedule(void) { return (Schedule *)&__offgpu_schedules[hardware_thread()]; }
INLINE uint32_t thread_count(void) { return self()->level == 1 ? self()->team_size : 1; }
INLINE uint32_t thread_number(void) { return thread_count() > 1 ? hardware_thread() : 0; }

// A generic kernel keeps its last warp for the main thread.
INLINE uint32_t main_thread(void) { return (hardware_threads() - 1) / WARP * WARP; }
INLINE uint32_t thread_limit(void) {
  return __kmpc_is_spmd_exec_mode() ? hardware_threads()
         : hardware_threads() > WARP ? hardware_threads() - WARP
                                     : 1;
}

#endif
