// A variable-length array adds one integer per dimension before its pointer.
//@ launches: 1
//@ tags: valgrind
int corner(int rows, int columns) {
  int line[rows];
  double table[rows][columns];
  line[rows - 1] = 4;
  table[rows - 1][columns - 1] = 0;
#pragma omp target
  {
    table[rows - 1][columns - 1] = line[rows - 1] + sizeof table[0];
    line[rows - 1] = 100;
  }
  return line[rows - 1] + table[rows - 1][columns - 1];
}

int main(void) { return corner(3, 5) != 144; }

// CONTRACT-DAG: host fallback __omp_offloading_D_F_corner_l9 parameters = i64, i64, ptr, i64, i64, i64, ptr{{$}}
// CONTRACT-DAG: host launch __omp_offloading_D_F_corner_l9 sizes = 8, 8, dynamic, 4, 4, 8, dynamic{{$}}
