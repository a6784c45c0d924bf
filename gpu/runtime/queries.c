// The `omp_*` functions that read and change settings.

#include "state.h"

enum { SCHEDULE_STATIC = 1, BIND_FALSE = 0, INVALID_DEVICE = -2 };

// OpenMPOpt moves the calls of these that it still sees to the start of their function, even out of
// a parallel region that has been inlined there.
#pragma clang attribute push(__attribute__((always_inline)), apply_to = function)

int32_t __kmpc_global_thread_num(Location location) { return thread_number(); }
uint16_t __kmpc_parallel_level(Location location, uint32_t thread) { return self()->level; }

int omp_get_thread_num(void) { return thread_number(); }
int omp_get_num_threads(void) { return thread_count(); }
int omp_get_thread_limit(void) { return thread_limit(); }
int omp_get_num_procs(void) { return __omp_rtl_device_environment.hardware_parallelism; }
int omp_get_team_num(void) { return team_number(); }
int omp_get_num_teams(void) { return team_count(); }
int omp_get_level(void) { return self()->level; }
int omp_get_active_level(void) { return self()->team_size > 1; }
int omp_in_parallel(void) { return self()->team_size > 1; }

int omp_get_team_size(int level) {
  return level < 0 || level > self()->level ? -1 : level == 1 ? self()->team_size : 1;
}

int omp_get_ancestor_thread_num(int level) {
  int size = omp_get_team_size(level);
  return size > 1 ? (int)hardware_thread() : size == 1 ? 0 : -1;
}

void omp_set_num_threads(int count) {
  self()->wanted_threads = count < 1 ? 1 : count < UINT16_MAX ? count : UINT16_MAX;
}

int omp_get_max_threads(void) {
  return self()->wanted_threads ? self()->wanted_threads : thread_limit();
}

void omp_set_schedule(int kind, int chunk) {
  self()->has_schedule = true;
  own_schedule()->kind = kind;
  own_schedule()->chunk = chunk;
}

void omp_get_schedule(int *kind, int *chunk) {
  *kind = self()->has_schedule ? own_schedule()->kind : SCHEDULE_STATIC;
  *chunk = self()->has_schedule ? own_schedule()->chunk : 1;
}

int omp_is_initial_device(void) { return 0; }
int omp_get_num_devices(void) { return __omp_rtl_device_environment.devices; }
int omp_get_device_num(void) { return __omp_rtl_device_environment.device_number; }

// The simulator's timer counts instructions, so that every run reads the same times.
double omp_get_wtick(void) { return 1e-9; }
double omp_get_wtime(void) {
  uint64_t nanoseconds;
  __asm__ volatile("mov.u64 %0, %%globaltimer;" : "=l"(nanoseconds));
  return nanoseconds * omp_get_wtick();
}

// OpenMP leaves these to the implementation, and the answers are LLVM's. Every task runs at once.
int omp_in_final(void) { return 1; }
int omp_get_initial_device(void) { return -1; }
int omp_get_device_from_uid(const char *name) { return INVALID_DEVICE; }
const char *omp_get_uid_from_device(int device) { return NULL; }
void omp_set_dynamic(int is_dynamic) {}
int omp_get_dynamic(void) { return 0; }
void omp_set_nested(int is_nested) {}
int omp_get_nested(void) { return 0; }
void omp_set_max_active_levels(int levels) { self()->has_no_active_levels = levels <= 0; }
int omp_get_max_active_levels(void) { return !self()->has_no_active_levels; }
void omp_set_default_device(int device) {}
int omp_get_default_device(void) { return -1; }
int omp_get_cancellation(void) { return 0; }
int omp_get_max_task_priority(void) { return 0; }
int omp_get_proc_bind(void) { return BIND_FALSE; }
int omp_get_num_places(void) { return 0; }
int omp_get_place_num(void) { return 0; }
int omp_get_place_num_procs(int place) { return omp_get_num_procs(); }
void omp_get_place_proc_ids(int place, int *processors) {}
int omp_get_partition_num_places(void) { return 0; }
void omp_get_partition_place_nums(int *places) {}

#pragma clang attribute pop
