// A section of a member is mapped while the member is present, in a class that has a base.
//@ only: 22
//@ launches: 1
struct Base {
  int base = 0;
};
struct Derived : Base {
  int cells[2] = {9, 10};
  void step() {
#pragma omp target data map(tofrom : cells)
#pragma omp target map(tofrom : cells[0:2])
    cells[1]++;
  }
};
int main() {
  Derived object;
  object.step();
  return object.cells[1] != 11;
}
//@ known: reference miscomputes
//@ known: host launch *_l11 sizes
//@ because: clang allocates the whole object for the section, which extends the member's mapping
