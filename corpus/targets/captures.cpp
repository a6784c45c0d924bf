// Scalars are captured in an integer as wide as a pointer, and by address if they are wider.
//@ devices: amdgcn nvptx ppc64le
struct Pair { int a; long b; };

struct Holder {
  int member;
  void touch() {
#pragma omp target
    member += 1;
  }
};

void all(int n, short s, double wide, int *p, Holder &holder) {
  float row[10];
  int line[n];
  Pair pair;
#pragma omp target map(p[0:4])
  {
    row[1] = s;
    line[0] = wide;
    pair.b = p[3];
  }
  holder.touch();
}

// [!nvptx] CONTRACT-DAG: host fallback __omp_offloading_D_F__Z3allisdPiR6Holder_l17 parameters = ptr, i64, i64, ptr, i64, ptr, ptr{{$}}
// [nvptx] CONTRACT-DAG: host fallback __omp_offloading_D_F__Z3allisdPiR6Holder_l17 parameters = ptr, i32, i32, ptr, ptr, ptr, ptr{{$}}
// [!nvptx] CONTRACT-DAG: host launch __omp_offloading_D_F__Z3allisdPiR6Holder_l17 sizes = 40, 2, 8, dynamic, 8, 16, 16
// [nvptx] CONTRACT-DAG: host launch __omp_offloading_D_F__Z3allisdPiR6Holder_l17 sizes = 40, 2, 4, dynamic, 8, 8, 16
