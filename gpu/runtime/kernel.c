// The start and end of a kernel, and parallel regions.
//
// In an SPMD kernel, every thread runs all of the code. In a generic kernel, one main thread runs
// the sequential part, and workers wait for its parallel regions.

#include "state.h"

typedef struct {
  uint8_t needs_state_machine, may_nest, mode;
} KernelEnvironment;

enum { MODE_SPMD = 2 };

KNOWN int8_t __kmpc_is_spmd_exec_mode(void) { return __offgpu_team.is_spmd; }
KNOWN uint32_t __kmpc_get_hardware_thread_id_in_block(void) { return hardware_thread(); }
KNOWN uint32_t __kmpc_get_hardware_num_threads_in_block(void) { return hardware_threads(); }
KNOWN uint32_t __kmpc_get_warp_size(void) { return WARP; }

// Tells a worker what to run next. Null ends the kernel.
KNOWN bool __kmpc_kernel_parallel(void **work) {
  *work = __offgpu_team.work;
  if (!*work || hardware_thread() >= __offgpu_team.parent.team_size)
    return false;
  *self() = __offgpu_team.parent;
  if (self()->has_schedule)
    *own_schedule() = __offgpu_schedules[main_thread()];
  return true;
}

KNOWN void __kmpc_kernel_end_parallel(void) {}

// OpenMPOpt rewrites a generic kernel with calls to these. If the link has dropped one, it gives up
// halfway, and the workers are left with nothing to run.
__attribute__((used)) static void *const __offgpu_kept[] = {
    __kmpc_get_hardware_thread_id_in_block, __kmpc_get_hardware_num_threads_in_block,
    __kmpc_get_warp_size, __kmpc_barrier_simple_spmd, __kmpc_barrier_simple_generic,
    __kmpc_kernel_parallel, __kmpc_kernel_end_parallel};

void __kmpc_get_shared_variables(void ***captures) { *captures = __offgpu_team.captures; }

static void work_for_main_thread(void) {
  for (;;) {
    void *work;
    __kmpc_barrier_simple_generic(NULL, 0);
    bool is_wanted = __kmpc_kernel_parallel(&work);
    if (!work)
      return;
    if (is_wanted) {
      ((void (*)(uint16_t, uint32_t))work)(0, hardware_thread());
      __kmpc_kernel_end_parallel();
    }
    __kmpc_barrier_simple_generic(NULL, 0);
  }
}

// Returns -1 to the threads that are to run the kernel's body.
int32_t __kmpc_target_init(const KernelEnvironment *kernel, LaunchEnvironment *launch) {
  bool is_spmd = kernel->mode & MODE_SPMD;
  uint32_t thread = hardware_thread();
  if (thread == (is_spmd ? 0 : main_thread())) {
    __offgpu_team.is_spmd = is_spmd;
    __offgpu_team.launch = launch;
  }
  if (is_spmd)
    __syncthreads();
  *self() = (Thread){.team_size = 1};
  if (is_spmd || thread == main_thread())
    return -1;
  if (kernel->needs_state_machine && thread < main_thread())
    work_for_main_thread();
  return thread;
}

void __kmpc_target_deinit(void) {
  if (!__kmpc_is_spmd_exec_mode() && main_thread() > 0) {
    __offgpu_team.work = NULL;
    __kmpc_barrier_simple_generic(NULL, 0);
  }
}

// An outlined region takes each capture as a parameter of its own.
#define LIST_0(item)
#define LIST_1(item) item(0)
#define LIST_2(item) LIST_1(item) item(1)
#define LIST_3(item) LIST_2(item) item(2)
#define LIST_4(item) LIST_3(item) item(3)
#define LIST_5(item) LIST_4(item) item(4)
#define LIST_6(item) LIST_5(item) item(5)
#define LIST_7(item) LIST_6(item) item(6)
#define EIGHT(item, n) item(n) item(n + 1) item(n + 2) item(n + 3) item(n + 4) item(n + 5) item(n + 6) item(n + 7)
#define EIGHTS_0(item)
#define EIGHTS_1(item) EIGHT(item, rest)
#define EIGHTS_2(item) EIGHTS_1(item) EIGHT(item, rest + 8)
#define EIGHTS_3(item) EIGHTS_2(item) EIGHT(item, rest + 16)
#define EIGHTS_4(item) EIGHTS_3(item) EIGHT(item, rest + 24)
#define TYPE(n) , void *
#define VALUE(n) , captures[n]
#define CALL(eights, ones)                                                                         \
  case 8 * eights + ones: {                                                                        \
    enum { rest = ones };                                                                          \
    typedef void Region(int32_t *, int32_t * LIST_##ones(TYPE) EIGHTS_##eights(TYPE));             \
    ((Region *)region)(&number, &bound LIST_##ones(VALUE) EIGHTS_##eights(VALUE));                 \
    return;                                                                                        \
  }
#define CALLS(n) CALL(n, 0) CALL(n, 1) CALL(n, 2) CALL(n, 3) CALL(n, 4) CALL(n, 5) CALL(n, 6) CALL(n, 7)

// A function ignores the arguments past its own, so one call serves all the longer lists.
__attribute__((noinline)) static void run_long_region(void *volatile region, int32_t number,
                                                      void **given, int64_t count) {
  if (count > MAX_CAPTURES)
    stop("a parallel region uses more than 64 variables, at which LLVM's runtime traps");
  void *captures[MAX_CAPTURES];
  for (int index = 0; index < MAX_CAPTURES; index++)
    captures[index] = index < count ? given[index] : NULL;
  int32_t bound = 0;
#define ALL(item)                                                                                  \
  EIGHT(item, 0) EIGHT(item, 8) EIGHT(item, 16) EIGHT(item, 24)                                    \
  EIGHT(item, 32) EIGHT(item, 40) EIGHT(item, 48) EIGHT(item, 56)
  ((void (*)(int32_t *, int32_t * ALL(TYPE)))region)(&number, &bound ALL(VALUE));
}

INLINE void run_region(void *region, int32_t number, void **captures, int64_t capture_count) {
  int32_t bound = 0;
  switch (capture_count) { CALLS(0) CALLS(1) CALLS(2) CALLS(3) CALL(4, 0) }
  run_long_region(region, number, captures, capture_count);
}

INLINE uint32_t choose_team_size(int32_t clause, Thread thread) {
  uint32_t wanted = clause > 0 ? (uint32_t)clause : thread.wanted_threads;
  uint32_t size = wanted && wanted < thread_limit() ? wanted : thread_limit();
  // Workers come in whole warps.
  return __kmpc_is_spmd_exec_mode() ? size : size < WARP ? 1 : size / WARP * WARP;
}

__attribute__((always_inline)) void
__kmpc_parallel_60(Location location, int32_t number, int32_t condition, int32_t num_threads,
                   int32_t binding, void *region, void *wrapper, void **captures,
                   int64_t capture_count, int32_t is_strict) {
  Thread outside = *self(), inside = outside;
  inside.level++;
  if (outside.level == 0) {
    inside.team_size = condition ? choose_team_size(num_threads, outside) : 1;
    if (is_strict && condition && inside.team_size != num_threads)
      __assertfail("the team has as many threads as num_threads(strict) asks", "OpenMP", 0, "", 1);
  }
  uint32_t size = inside.team_size, thread = hardware_thread();

  if (outside.level == 0 && __kmpc_is_spmd_exec_mode()) {
    __syncthreads();
    *self() = inside;
    if (thread < size)
      run_region(region, thread, captures, capture_count);
    // A barrier waits for whole warps. So the idle lanes of the team's last warp attend its
    // barriers, until the team says that there will be no more.
    if (size % WARP && size > 1 && size < hardware_threads() && thread / WARP <= size / WARP)
      while (!meet(size, thread < size))
        ;
    __syncthreads();
  } else if (outside.level > 0 || size == 1) {
    // The enclosing region may be in the middle of a loop.
    Schedule schedule = *own_schedule();
    *self() = inside;
    run_region(region, 0, captures, capture_count);
    *own_schedule() = schedule;
  } else {
    if (!wrapper)
      stop("the compiler gives the workers nothing to run, so LLVM's runtime would skip this "
           "parallel region; flang 23 mends that");
    void **shared = capture_count > MAX_CAPTURES ? malloc(capture_count * sizeof(void *))
                                                 : (void **)__offgpu_team.few_captures;
    for (int64_t index = 0; index < capture_count; index++)
      shared[index] = captures[index];
    __offgpu_team.captures = shared;
    __offgpu_team.parent = inside;
    __offgpu_team.work = wrapper;
    __kmpc_barrier_simple_generic(location, number);
    __kmpc_barrier_simple_generic(location, number);
    if (capture_count > MAX_CAPTURES)
      free(shared);
  }
  *self() = outside;
}

void __kmpc_push_num_teams(Location location, int32_t thread, int32_t teams, int32_t limit) {}
void __kmpc_push_proc_bind(Location location, int32_t thread, int32_t binding) {}
