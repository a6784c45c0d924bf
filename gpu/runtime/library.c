// Memory, and the few C library functions that device code may call.

#include "state.h"

// The compiler moves a local here if other threads may use it. Each gets an allocation of its own,
// so that the simulator checks its bounds and its lifetime.
KNOWN void *__kmpc_alloc_shared(uint64_t size) { return malloc(size); }
KNOWN void __kmpc_free_shared(void *pointer, uint64_t size) { free(pointer); }

extern __attribute__((address_space(3), aligned(16))) char __offgpu_dynamic_shared[];
void *__kmpc_get_dynamic_shared(void) { return (void *)__offgpu_dynamic_shared; }
void *llvm_omp_get_dynamic_shared(void) { return __kmpc_get_dynamic_shared(); }
void *llvm_omp_target_dynamic_shared_alloc(void) { return __kmpc_get_dynamic_shared(); }

#if __clang_major__ >= 23
// For `dyn_groupprivate`. The numbers are those of `omp.h`.
enum { NULL_SPACE = 0, TEAM_SPACE = 5, DEFAULT_SPACE = 99 };
#define LAUNCH __offgpu_team.launch
size_t omp_get_dyn_gprivate_size(int group) { return LAUNCH ? LAUNCH->dynamic_bytes : 0; }
uintptr_t omp_get_dyn_gprivate_memspace(int group) {
  return !omp_get_dyn_gprivate_size(group) ? NULL_SPACE : LAUNCH->fallback ? DEFAULT_SPACE : TEAM_SPACE;
}
void *omp_get_dyn_gprivate_nofb_ptr(size_t offset, int group) {
  bool is_shared = omp_get_dyn_gprivate_memspace(group) == TEAM_SPACE;
  return (is_shared ? (char *)__kmpc_get_dynamic_shared() : NULL) + offset;
}
void *omp_get_dyn_gprivate_ptr(size_t offset, int group) {
  return omp_get_dyn_gprivate_memspace(group) == DEFAULT_SPACE
             ? LAUNCH->fallback_memory + (size_t)team_number() * LAUNCH->dynamic_bytes + offset
             : omp_get_dyn_gprivate_nofb_ptr(offset, group);
}
#endif

// From the host's address of an `indirect` function to the device's.
void *__llvm_omp_indirect_call_lookup(void *pointer) {
  for (uint64_t index = 0; index < __omp_rtl_device_environment.indirect_function_count; index++)
    if (__omp_rtl_device_environment.indirect_functions[index].host == pointer)
      return __omp_rtl_device_environment.indirect_functions[index].device;
  return pointer;
}

int printf(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  int result = vprintf(format, arguments);
  va_end(arguments);
  return result;
}

void __assert_fail(const char *text, const char *file, unsigned line, const char *function) {
  __assertfail(text, file, line, function, 1);
}

int memcmp(const void *left, const void *right, size_t size) {
  const unsigned char *one = left, *other = right;
  for (size_t index = 0; index < size; index++)
    if (one[index] != other[index])
      return one[index] - other[index];
  return 0;
}
