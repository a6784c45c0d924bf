// The parent of a region in a member or an operator is that function's mangled name.
//@ launches: 3
namespace geo {
struct Square {
  static int area(int side) {
#pragma omp target map(tofrom : side)
    side *= side;
    return side;
  }
  int corners() const {
    int n = 0;
#pragma omp target map(from : n)
    n = 4;
    return n;
  }
  int operator()(int side) {
#pragma omp target map(tofrom : side)
    side *= 4;
    return side;
  }
};
} // namespace geo

int main() {
  geo::Square square;
  return geo::Square::area(3) != 9 || square.corners() != 4 || square(5) != 20;
}

// CONTRACT-DAG: host entry __omp_offloading_D_F__ZN3geo6Square4areaEi_l6 size = 0{{$}}
// CONTRACT-DAG: host entry __omp_offloading_D_F__ZNK3geo6Square7cornersEv_l12 size = 0{{$}}
// CONTRACT-DAG: host entry __omp_offloading_D_F__ZN3geo6SquareclEi_l17 size = 0{{$}}
