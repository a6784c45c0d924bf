// The kernel and the fallback each have a subprogram of their own, at the directive's line.
//@ flags: -g
//@ devices: x86_64 nvptx64 amdgcn
//@ launches: 1
int main(void) {
  int step = 4, row[2] = {1, 2};
#pragma omp target
  {
    int local = step * 2;
    row[1] += local;
  }
  return row[1] != 10;
}

// CONTRACT-DAG: host fallback __omp_offloading_D_F_main_l7 subprogram = distinct, name "__omp_offloading_D_F_main_l7", line 7, in a DIFile
// CONTRACT-DAG: host fallback __omp_offloading_D_F_main_l7 subprogram-flags = {{.*}}DISPFlagLocalToUnit, DISPFlagDefinition{{$}}
// CONTRACT-DAG: device kernel __omp_offloading_D_F_main_l7 subprogram = distinct, name "__omp_offloading_D_F_main_l7", line 7, in a DIFile
// CONTRACT-DAG: device kernel __omp_offloading_D_F_main_l7 subprogram-types = void,
// DEVICE-DAG: !DILocalVariable(name: "local"
// DEVICE-DAG: !DILocalVariable(name: "step"
