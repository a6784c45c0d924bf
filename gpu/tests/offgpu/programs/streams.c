// Puts work in two streams through the driver's interface. The argument says what orders it.
#include <dlfcn.h>
#include <string.h>

#define CUDA(name, ...)                                                                            \
  if (((int (*)())dlsym(driver, #name))(__VA_ARGS__))                                              \
  return 3
#define IS(name) (!strcmp(words[1], name))

int main(int count, char **words) {
  void *driver = dlopen("libcuda.so", RTLD_NOW), *context, *first, *second = 0, *event, *cells;
  int *pinned;
  CUDA(cuInit, 0);
  CUDA(cuDevicePrimaryCtxRetain, &context, 0);
  CUDA(cuCtxSetCurrent, context);
  CUDA(cuStreamCreate, &first, !IS("default-stream"));
  if (!IS("default-stream") && !IS("non-blocking"))
    CUDA(cuStreamCreate, &second, 1);
  CUDA(cuEventCreate, &event, 0);
  CUDA(cuMemAlloc_v2, &cells, 4L);
  CUDA(cuMemAllocHost_v2, &pinned, 4L);
  if (IS("early-event"))
    CUDA(cuEventRecord, event, first);
  CUDA(cuMemsetD8Async, cells, 1, 4L, first);
  if (IS("event") || IS("no-wait"))
    CUDA(cuEventRecord, event, first);
  CUDA(cuStreamWaitEvent, second, event, 0);
  CUDA(cuMemcpyDtoHAsync_v2, pinned, cells, 4L, second);
  if (!IS("no-wait"))
    CUDA(cuStreamSynchronize, second);
  return *pinned != 0x01010101;
}
