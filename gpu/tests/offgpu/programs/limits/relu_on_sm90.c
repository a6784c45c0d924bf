// From sm_90 on, LLVM makes `min.relu.s32` of the clamp.
int main(void) {
  int x = 300, limit = 255;
#pragma omp target map(x, limit)
  {
    int low = x < limit ? x : limit;
    x = low > 0 ? low : 0;
  }
  return x != 255;
}
