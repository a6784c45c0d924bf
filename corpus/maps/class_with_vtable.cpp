// From release 22 on, the vtable of a mapped class is an entry.
//@ launches: 1
struct Shape {
  int sides = 3;
  virtual int corners() const { return sides; }
};

int main() {
  Shape shape;
#pragma omp target map(shape)
  shape.sides++;
  return shape.corners() != 4;
}

// [22] CONTRACT: host entry __omp_offloading_D_F__ZTV5Shape_l{{[0-9]+}}addr size = 24
