// `release` and `from` lower the reference count by one, and `delete` clears it.
//@ launches: 1
#include <omp.h>

int main(void) {
  int kept[2] = {1, 2}, dropped = 3;
  int *p = kept;
#pragma omp target enter data map(to : p[0:2]) map(alloc : dropped)
#pragma omp target enter data map(to : p[0:2]) map(alloc : dropped)
#pragma omp target
  p[1] += 5;
#pragma omp target exit data map(release : p[0:2]) map(delete : dropped)
  if (kept[1] != 2 || !omp_target_is_present(kept, 0) || omp_target_is_present(&dropped, 0))
    return 1;
#pragma omp target exit data map(from : p[0:2])
  return kept[1] != 7 || omp_target_is_present(kept, 0);
}

// CONTRACT-DAG: host data main/end/1 map-types = {{.*}}delete
// CONTRACT-DAG: host data main/end/2 map-types = from
//@ [22+ nvptx64] known: run memory stale-host-copy
//@ because: the host reads the old value, to show that nothing was copied back
