// Debug info with optimization, for a region in a member of a template.
//@ flags: -g -O1
//@ launches: 1
template <class T> struct Cell {
  T value;
  void scale(T factor) {
#pragma omp target
    value *= factor;
  }
};

int main() {
  Cell<int> cell{3};
  cell.scale(5);
  return cell.value != 15;
}

// CONTRACT-DAG: device kernel __omp_offloading_D_F__ZN4CellIiE5scaleEi_l7 subprogram-flags = {{.*}}DISPFlagOptimized
//@ [16 nvptx64] known: run trace
//@ because: OpenMPOpt 16 makes the kernel SPMD, and offemit's optimizer, of release 22, does not know that release's kernels
