// Declare-target globals with a dynamic initializer and a constructor/destructor pair.
//@ launches: 1
#pragma omp declare target
int seed() { return 20; }
struct Box { int v; Box() : v(seed() + 1) {} ~Box() { v = 0; } };
int first = seed();
Box box;
#pragma omp end declare target
int main() {
  int r = 0;
#pragma omp target map(from : r)
  r = first + box.v;
  return r != 41;
}
