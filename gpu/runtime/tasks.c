// A task runs at once, on the thread that creates it. So no dependence ever has to wait.

#include "state.h"

typedef struct Task Task;
typedef int32_t Routine(int32_t thread, Task *task);

// The compiler's layout. Only a task of a loop has the fields from `lower` on.
struct Task {
  void *shareds;
  Routine *body;
  int32_t part;
  Routine *destructors;
  void *priority;
  uint64_t lower, upper;
  int64_t step;
  int32_t is_last;
};

// The runtime's own part of a task, which lies just before the compiler's.
typedef struct {
  _Alignas(64) int32_t flags;
  Thread creator;
} Header;

enum { HAS_DESTRUCTORS = 8 };

Task *__kmpc_omp_task_alloc(Location location, int32_t thread, int32_t flags, size_t task_size,
                            size_t shareds_size, Routine *body) {
  task_size = (task_size + 7) / 8 * 8;
  Header *header = malloc(sizeof(Header) + task_size + shareds_size);
  header->flags = flags;
  Task *task = (Task *)(header + 1);
  task->shareds = (char *)task + task_size;
  task->body = body;
  task->part = 0;
  return task;
}

void __kmpc_omp_task_begin_if0(Location location, int32_t thread, Task *task) {
  Header *header = (Header *)task - 1;
  header->creator = *self();
}

void __kmpc_omp_task_complete_if0(Location location, int32_t thread, Task *task) {
  Header *header = (Header *)task - 1;
  if (header->flags & HAS_DESTRUCTORS)
    task->destructors(thread, task);
  *self() = header->creator;
  free(header);
}

int32_t __kmpc_omp_task(Location location, int32_t thread, Task *task) {
  __kmpc_omp_task_begin_if0(location, thread, task);
  task->body(thread, task);
  __kmpc_omp_task_complete_if0(location, thread, task);
  return 0;
}

int32_t __kmpc_omp_task_with_deps(Location location, int32_t thread, Task *task, int32_t count,
                                  void *dependences, int32_t other_count, void *others) {
  return __kmpc_omp_task(location, thread, task);
}

// One task runs the whole loop.
void __kmpc_taskloop(Location location, int32_t thread, Task *task, int32_t condition,
                     uint64_t *lower, uint64_t *upper, int64_t step, int32_t no_group,
                     int32_t schedule, uint64_t grain, void *duplicate) {
  // flang keeps the bounds among the shared variables, and has no such flag.
  if (lower == &task->lower)
    task->is_last = 1;
  __kmpc_omp_task(location, thread, task);
}

void __kmpc_taskloop_5(Location location, int32_t thread, Task *task, int32_t condition,
                       uint64_t *lower, uint64_t *upper, int64_t step, int32_t no_group,
                       int32_t schedule, uint64_t grain, int32_t is_strict, void *duplicate) {
  __kmpc_taskloop(location, thread, task, condition, lower, upper, step, no_group, schedule, grain,
                  duplicate);
}

// All the tasks of a reduction run on one thread, so they need no copies of its variables.
void *__kmpc_taskred_init(int32_t thread, int32_t count, void *items) { return items; }
void *__kmpc_taskred_modifier_init(Location location, int32_t thread, int32_t is_worksharing,
                                   int32_t count, void *items) {
  return items;
}
void *__kmpc_task_reduction_get_th_data(int32_t thread, void *group, void *variable) { return variable; }
void __kmpc_task_reduction_modifier_fini(Location location, int32_t thread, int32_t is_worksharing) {}

int32_t __kmpc_omp_reg_task_with_affinity(Location location, int32_t thread, Task *task, int32_t count,
                                          void *places) {
  return 0;
}

void __kmpc_omp_wait_deps(Location location, int32_t thread, int32_t count, void *dependences,
                          int32_t other_count, void *others) {}
void __kmpc_omp_taskwait_deps_51(Location location, int32_t thread, int32_t count,
                                 void *dependences, int32_t other_count, void *others,
                                 int32_t no_wait) {}
void __kmpc_taskgroup(Location location, int32_t thread) {}
void __kmpc_end_taskgroup(Location location, int32_t thread) {}
int32_t __kmpc_omp_taskwait(Location location, int32_t thread) { return 0; }
int32_t __kmpc_omp_taskyield(Location location, int32_t thread, int32_t is_end) { return 0; }
