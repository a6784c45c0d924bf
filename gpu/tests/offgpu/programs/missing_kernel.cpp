// The two passes name the kernel after different types.
#ifdef __NVPTX__
using Index = int;
#else
using Index = long;
#endif

template <class T> T three() {
  T got = 0;
#pragma omp target map(from : got)
  got = 3;
  return got;
}

int main() { return three<Index>() != 3; }
