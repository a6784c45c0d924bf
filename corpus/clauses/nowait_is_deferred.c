// The region waits for a task that ends only once the host is past the construct, so a `nowait`
// that blocks gives the wrong value. The region sees its scalars as they were at the construct.
//@ launches: 1
#include <omp.h>

int main(void) {
  int is_past = 0, gate = 0, result = 0;
#pragma omp parallel num_threads(2)
#pragma omp single
  {
#pragma omp task depend(out : gate) shared(gate, is_past)
    for (double end = omp_get_wtime() + 5; !gate && omp_get_wtime() < end;) {
#pragma omp atomic read
      gate = is_past;
    }
    int bonus = 10;
#pragma omp target depend(in : gate) nowait map(to : gate) map(from : result)
    result = gate + bonus;
    bonus = 0;
#pragma omp atomic write
    is_past = 1;
#pragma omp taskwait
  }
  return result != 11;
}

// CONTRACT-DAG: host launch __omp_offloading_D_F_main_l17 nowait = yes
