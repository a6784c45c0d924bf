// Each device is compiled with its own predefined macros.
//@ devices: x86_64 nvptx64 amdgcn
#pragma omp declare target
#if defined(__NVPTX__)
int lanes = 32;
int for_nvptx(void) { return lanes; }
#define ASK for_nvptx
#elif defined(__AMDGCN__)
int lanes = 64;
int for_amdgcn(void) { return lanes; }
#define ASK for_amdgcn
#else
int lanes = 1;
int for_cpu(void) { return lanes; }
#define ASK for_cpu
#endif
#pragma omp end declare target

int ask(void) {
  int r = 0;
#pragma omp target map(from : r)
  r = ASK();
  return r;
}
