// Constructors and destructors of variables, on the other targets.
//@ devices: amdgcn nvptx ppc64le
#pragma omp declare target
struct Handle {
  int state;
  Handle() : state(1) {}
  ~Handle() { state = 0; }
};
Handle handle;
#pragma omp end declare target

int state() {
  int r = 0;
#pragma omp target map(from : r)
  r = handle.state;
  return r;
}

// [16 gpu] CONTRACT-DAG: device kernel __omp_offloading_D_F_handle_l9_ctor marking = {{.*}}!nvvm.annotations
// [16 ppc64le] CONTRACT-DAG: device entry __omp_offloading_D_F_handle_l9_dtor flags = 4{{$}}
// [18+] CONTRACT-DAG: device constructors 65535 reaches = _ZN6HandleC
