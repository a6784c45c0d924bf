// Arrays and structs travel by pointer, and are mapped both ways when no clause names them.
//@ launches: 1
struct Point { char tag; double x; };

int main(void) {
  int row[5] = {1, 2, 3, 4, 5};
  short grid[2][3] = {{0}};
  struct Point point = {'p', 1.5};
#pragma omp target
  {
    row[4] += row[0];
    grid[1][2] = 7;
    point.x *= 2;
  }
  return row[4] != 6 || grid[1][2] != 7 || point.x != 3.0;
}

// CONTRACT-DAG: host fallback __omp_offloading_D_F_main_l9 parameters = ptr, ptr, ptr{{$}}
// CONTRACT-DAG: host launch __omp_offloading_D_F_main_l9 map-types = to+from+param+implicit, to+from+param+implicit, to+from+param+implicit{{$}}
// CONTRACT-DAG: host launch __omp_offloading_D_F_main_l9 sizes = 20, 12, 16{{$}}
