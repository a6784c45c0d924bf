// Regions are numbered as they are met, while their rows are sorted by parent name and line.
// A parent's name may start or end with an underscore.
//@ launches: 4
//@ tags: valgrind
int zulu_(int v) {
#pragma omp target map(tofrom : v)
  v += 1;
#pragma omp target map(tofrom : v)
  v *= 3;
  return v;
}

int _alpha(int v) {
#pragma omp target map(tofrom : v)
  v += 10;
  return v;
}

int mike_l7(int v) {
#pragma omp target map(tofrom : v)
  v *= 2;
  return v;
}

int main(void) { return mike_l7(_alpha(zulu_(1))) != 32; }

// [16+] HOST: !omp_offload.info = !{i32 0, i32 D, i32 F, !"_alpha", i32 14, i32 0, i32 2}
// [16+] HOST-NEXT: !omp_offload.info = !{i32 0, i32 D, i32 F, !"mike_l7", i32 20, i32 0, i32 3}
// [16+] HOST-NEXT: !omp_offload.info = !{i32 0, i32 D, i32 F, !"zulu_", i32 6, i32 0, i32 0}
// [16+] HOST-NEXT: !omp_offload.info = !{i32 0, i32 D, i32 F, !"zulu_", i32 8, i32 0, i32 1}
// CONTRACT-DAG: host module entry-order = as the rows
// CONTRACT-DAG: device module row-order = sound
// CONTRACT-DAG: device kernel __omp_offloading_D_F__alpha_l14 linkage
// CONTRACT-DAG: device kernel __omp_offloading_D_F_zulu__l6 linkage
