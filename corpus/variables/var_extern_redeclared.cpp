// Declare target applied to a redeclaration that follows the definition.
//@ launches: 1
//@ [13-16] known: device variable depth initializer
//@ [13-16] known: device variable depth visibility
//@ because: clang's device only declares the variable
int depth = 3;
extern int depth;
#pragma omp declare target(depth)
int peek() { return depth; }
int main() {
  int r = 0;
  depth = 7;
#pragma omp target update to(depth)
#pragma omp target map(from : r)
  r = peek();
  return r != 7;
}

//@ [clang 13-16] audit: entry-symbol depth
//@ [16] known: reference does not link
//@ because: nothing defines the variable on the device
