// The type of a variable-length array refers to a local variable, which must be in the region's scope.
//@ flags: -g
//@ launches: 1
int last(int n) {
  int line[n];
  line[n - 1] = 0;
#pragma omp target
  line[n - 1] = sizeof line;
  return line[n - 1];
}

int main(void) { return last(3) != 12; }

// CONTRACT-DAG: device kernel __omp_offloading_D_F_last_l7 subprogram = distinct, name "__omp_offloading_D_F_last_l7", line 7
// DEVICE-DAG: !DILocalVariable(name: "line"
