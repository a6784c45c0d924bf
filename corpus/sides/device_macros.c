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

// [cpu] CONTRACT-DAG: device variable lanes initializer = 1{{$}}
// [nvptx64] CONTRACT-DAG: device variable lanes initializer = 32{{$}}
// [amdgcn] CONTRACT-DAG: device variable lanes initializer = 64{{$}}
// [cpu] CONTRACT-DAG: device kernel __omp_offloading_D_F_ask_l21 reaches = for_cpu, lanes{{$}}
// [nvptx64] CONTRACT-DAG: device kernel __omp_offloading_D_F_ask_l21 reaches = for_nvptx, lanes{{$}}
// [amdgcn] CONTRACT-DAG: device kernel __omp_offloading_D_F_ask_l21 reaches = for_amdgcn, lanes{{$}}
// CONTRACT-DAG: host variable lanes initializer = 1{{$}}
