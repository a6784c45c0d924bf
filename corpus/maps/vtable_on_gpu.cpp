// A region makes a virtual call on an object that the host constructed.
//@ only: 22
//@ launches: 1
#pragma omp declare target
struct Shape {
  int sides = 3;
  virtual int corners() const { return sides; }
};
#pragma omp end declare target

int main() {
  Shape shape, *any = &shape;
  int seen = 0;
#pragma omp target map(any[0:1], seen)
  seen = any->corners();
  return seen != 3;
}
//@ [nvptx64] known: reference faults host-address
//@ [nvptx64] known: candidate faults host-address
//@ because: libomptarget leaves the address of the host's vtable in the device's copy
