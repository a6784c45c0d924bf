// Two different target regions expanded from macros on one source line.
//@ launches: 2
#define ADD(k) _Pragma("omp target map(tofrom : r)") { r += k; }
int main() {
  int r = 0;
  ADD(1) ADD(10)
  return r != 11;
}

// [16+] CONTRACT-DAG: host row __omp_offloading_D_F_main_l6 operands = 0, D, F, "main", 6, 0{{$}}
// [16+] CONTRACT-DAG: host row __omp_offloading_D_F_main_l6_1 operands = 0, D, F, "main", 6, 1{{$}}
// [16+] CONTRACT-DAG: device kernel __omp_offloading_D_F_main_l6_1 linkage

//@ [clang 13-15] audit: missing-entry
