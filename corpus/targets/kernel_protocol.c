// A GPU kernel is marked as one, and runs its body between the runtime's init and deinit calls.
//@ devices: nvptx64 amdgcn nvptx
void work(int *out);
#pragma omp declare target to(work)

void launch(int *out) {
#pragma omp target map(from : out[0:1])
  work(out);
}
