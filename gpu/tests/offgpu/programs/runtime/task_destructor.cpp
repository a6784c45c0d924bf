// Prints "0" live objects. LLVM's own runtime never destroys a task's private copies.
#include <cstdio>
struct Counted {
  int *live;
  Counted(int *live) : live(live) { ++*live; }
  Counted(const Counted &other) : Counted(other.live) {}
  ~Counted() { --*live; }
};
int main() {
  int live = 0;
#pragma omp target map(live)
  {
    Counted one(&live);
#pragma omp task firstprivate(one)
    (void)one.live;
  }
  std::printf("%d\n", live);
}
