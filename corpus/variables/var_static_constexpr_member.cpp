// Static constexpr data member in a declare-target block; its linkonce definition may be dropped on the device.
//@ launches: 1
#pragma omp declare target
struct Limits { static constexpr int cap = 12; };
#pragma omp end declare target
int main() {
  int r = 0;
#pragma omp target map(from : r)
  r = Limits::cap;
  return r != 12;
}

//@ [13-16 gpu clang] audit: discardable-symbol Limits::cap
//@ [16] known: device variable *cap* kept
//@ because: clang 16 lets the optimizer delete the variable
