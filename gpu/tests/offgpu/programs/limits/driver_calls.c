// Prints each answer of the driver beside the one that NVIDIA documents.
#include <dlfcn.h>
#include <stdio.h>
typedef unsigned long W;
static void *cuda;
#define CU(name, ...) ((int (*)())dlsym(cuda, #name))(__VA_ARGS__)
#define WANT(code, call) printf("want %d got %d: %s\n", code, call, #call)
int main(void) {
  W context, module, any, fixed, p, pinned, size; int n, properties[8] = {1, 0, 1};
  cuda = dlopen("libcuda.so", RTLD_NOW);
  // The plugin on main gives up on a driver that lacks one of these.
  WANT(1, !!dlsym(cuda, "cuLaunchKernelEx"));
  WANT(1, !!dlsym(cuda, "cuOccupancyMaxActiveBlocksPerMultiprocessor"));
  WANT(1, !!dlsym(cuda, "cuMemGetInfo"));
  CU(cuInit, 0), CU(cuDevicePrimaryCtxRetain, &context, 0), CU(cuCtxSetCurrent, context);
  CU(cuModuleLoadDataEx, &module, ".version 7.8\n.target sm_70\n.address_size 64\n"
     ".entry any() { ret; }\n.entry fixed() .reqntid 64 { ret; }", 0, 0L, 0L);
  CU(cuModuleGetFunction, &any, module, "any"), CU(cuModuleGetFunction, &fixed, module, "fixed");
  WANT(0, CU(cuFuncGetAttribute, &n, 1 /* SHARED_SIZE_BYTES */, any));
  WANT(0, CU(cuMemGetAllocationGranularity, &size, properties, 0));
  WANT(1, CU(cuLaunchKernel, any, 1L, 1L, 1L, 1L, 1L, 128L, 0L, 0L, 0L, 0L));
  WANT(1, CU(cuLaunchKernel, any, 1L, 70000L, 1L, 1L, 1L, 1L, 0L, 0L, 0L, 0L));
  WANT(1, CU(cuLaunchKernel, any, 1L, 1L, 1L, 1L, 1L, 1L, 65536L, 0L, 0L, 0L));
  WANT(1, CU(cuLaunchKernel, fixed, 1L, 1L, 1L, 32L, 1L, 1L, 0L, 0L, 0L, 0L));
  WANT(1, CU(cuMemAlloc_v2, &p, 0L));
  CU(cuCtxSetLimit, 0, 4096L), CU(cuCtxGetLimit, &size, 0);
  WANT(4096, (int)size);
}
