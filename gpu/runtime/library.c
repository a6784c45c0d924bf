// Memory, and the few C library functions that device code may call.

#include "state.h"

// The compiler moves a local here if other threads may use it. Each gets an allocation of its own,
// so that the simulator checks its bounds and its lifetime.
KNOWN void *__kmpc_alloc_shared(uint64_t size) { return malloc(size); }
KNOWN void __kmpc_free_shared(void *pointer, uint64_t size) { free(pointer); }

// The simulator aligns every allocation to far more than a page.
void *omp_alloc(size_t size, uintptr_t allocator) { return size ? malloc(size) : NULL; }
void omp_free(void *pointer, uintptr_t allocator) { free(pointer); }
void *__kmpc_alloc(int32_t thread, size_t size, void *allocator) { return malloc(size); }
void *__kmpc_aligned_alloc(int32_t thread, size_t alignment, size_t size, void *allocator) {
  return malloc(size);
}
void __kmpc_free(int32_t thread, void *pointer, void *allocator) { free(pointer); }

extern __attribute__((address_space(3), aligned(16))) char __offgpu_dynamic_shared[];
void *__kmpc_get_dynamic_shared(void) { return (void *)__offgpu_dynamic_shared; }
void *llvm_omp_get_dynamic_shared(void) { return __kmpc_get_dynamic_shared(); }
void *llvm_omp_target_dynamic_shared_alloc(void) { return __kmpc_get_dynamic_shared(); }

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
