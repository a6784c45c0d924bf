// The kernel and the fallback each have a subprogram of their own, at the directive's line.
//@ flags: -g
//@ devices: x86_64 nvptx64 amdgcn
//@ launches: 1
int main(void) {
  int step = 4, row[2] = {1, 2};
#pragma omp target
  {
    int local = step * 2;
    row[1] += local;
  }
  return row[1] != 10;
}
