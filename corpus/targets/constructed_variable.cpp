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
