// `run_kernel KERNEL BLOCKS THREADS` launches a kernel of kernels.ptx through the driver's interface.
// The kernel gets three zeroed words, of which the first is printed.
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

#define CUDA(name, ...)                                                                            \
  if (((int (*)())dlsym(driver, #name))(__VA_ARGS__))                                              \
  return 3

int main(int count, char **words) {
  static char text[1 << 16];
  void *driver = dlopen("libcuda.so", RTLD_NOW), *context, *module, *kernel, *cells;
  void *arguments[] = {&cells};
  int first;
  fread(text, 1, sizeof text - 1, fopen("kernels.ptx", "r"));
  CUDA(cuInit, 0);
  CUDA(cuDevicePrimaryCtxRetain, &context, 0);
  CUDA(cuCtxSetCurrent, context);
  CUDA(cuModuleLoadDataEx, &module, text, 0, NULL, NULL);
  CUDA(cuModuleGetFunction, &kernel, module, words[1]);
  CUDA(cuMemAlloc_v2, &cells, 12L);
  CUDA(cuMemsetD8Async, cells, 0, 12L, NULL);
  CUDA(cuLaunchKernel, kernel, atol(words[2]), 1L, 1L, atol(words[3]), 1L, 1L, 0L, NULL, arguments, NULL);
  CUDA(cuMemcpyDtoH_v2, &first, cells, sizeof first);
  printf("%d\n", first);
}
