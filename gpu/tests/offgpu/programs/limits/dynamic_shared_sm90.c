// Exits with 0 for --offload-arch=sm_90, where a block may ask for 227 KiB (163 KiB on sm_80).
#include <omp.h>
int main(void) {
  int got = 0;
#pragma omp target ompx_dyn_cgroup_mem(128 << 10) map(from : got)
  {
    char *bytes = llvm_omp_target_dynamic_shared_alloc();
    bytes[100000] = 5;
    got = ((volatile char *)bytes)[100000];
  }
  return got != 5;
}
