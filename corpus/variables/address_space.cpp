// A variable in address space 3, a GPU's shared memory, stays there.
//@ devices: x86_64 nvptx64 amdgcn
#pragma omp declare target
[[clang::loader_uninitialized]] __attribute__((address_space(3))) int tile[8];
#pragma omp end declare target

int exchange(int v) {
#pragma omp target map(tofrom : v)
  {
    tile[1] = v;
    v = tile[1] + 1;
  }
  return v;
}

// CONTRACT-DAG: device variable tile address-space = 3
// CONTRACT-DAG: device variable tile initializer = undef{{$}}
