// A region among standard headers, which uses their templates and the math library.
//@ launches: 1
#include <initializer_list>
#include <math.h>
#include <utility>

int main() {
  double square = 16, root = 0, sum = 0;
#pragma omp target map(tofrom : root, sum)
  {
    for (double factor : {1.0, 4.0})
      root += sqrt(square * factor);
    std::swap(root, sum);
  }
  return sum != 12 || root != 0;
}
//@ [gpu] known: device routine _ZSt4swap* shared-memory
//@ because: clang globalizes the temporary of std::swap, which no other thread can reach
