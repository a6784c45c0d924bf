// Runs PTX text through whichever libcuda.so the loader finds: offgpu's, or NVIDIA's.

#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define CUDA(name, ...) check(#name, ((int (*)())dlsym(cuda, #name))(__VA_ARGS__))

static void *cuda;

static void check(const char *name, int status) {
  if (status != 0) {
    fprintf(stderr, "%s gave the status %d\n", name, status);
    exit(3);
  }
}

static void start_driver(void) {
  void *context;
  check("dlopen", !(cuda = dlopen("libcuda.so.1", RTLD_NOW)));
  CUDA(cuInit, 0);
  CUDA(cuDevicePrimaryCtxRetain, &context, 0);
  CUDA(cuCtxSetCurrent, context);
}

// Launches `kernel(data)` on a copy of the data, and copies it back.
static void launch(const char *ptx, unsigned blocks, unsigned threads, void *data, size_t size) {
  void *module, *kernel, *copy, *arguments[] = {&copy};
  CUDA(cuModuleLoadDataEx, &module, ptx, 0, NULL, NULL);
  CUDA(cuModuleGetFunction, &kernel, module, "kernel");
  CUDA(cuMemAlloc_v2, &copy, size);
  CUDA(cuMemcpyHtoD_v2, copy, data, size);
  CUDA(cuLaunchKernel, kernel, blocks, 1, 1, threads, 1, 1, 0, NULL, arguments, NULL);
  CUDA(cuMemcpyDtoH_v2, data, copy, size);
  CUDA(cuMemFree_v2, copy);
  CUDA(cuModuleUnload, module);
}
