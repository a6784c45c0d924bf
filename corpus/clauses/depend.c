// `depend` orders regions and data operations, deferred or not.
//@ launches: 3
int main(void) {
  int x = 1;
#pragma omp target enter data map(to : x) depend(out : x) nowait
#pragma omp target map(alloc : x) depend(inout : x) nowait
  x += 2;
#pragma omp target map(alloc : x) depend(inout : x) nowait
  x *= 5;
#pragma omp target map(alloc : x) depend(inout : x)
  x -= 1;
#pragma omp target update from(x) depend(inout : x) nowait
#pragma omp target exit data map(release : x) depend(inout : x) nowait
#pragma omp taskwait
  return x != 14;
}

// CONTRACT-DAG: host data main/begin/1 nowait = yes
// CONTRACT-DAG: host launch __omp_offloading_D_F_main_l6 nowait = yes
// CONTRACT-DAG: host launch __omp_offloading_D_F_main_l10 nowait = no
