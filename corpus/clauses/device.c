// The device number reaches every construct, and the host's own number runs the fallback.
//@ launches: 1
#include <omp.h>

static int mark(int device) {
  int touched = 0, ran = 0;
#pragma omp target device(device_num : device) map(to : touched) map(from : ran)
  ran = touched = 1;
  return ran + touched;
}

int main(void) {
  int cell = 0;
#pragma omp target enter data device(0) map(to : cell)
  int was_present = omp_target_is_present(&cell, 0);
#pragma omp target exit data device(0) map(release : cell)
  return !was_present || mark(0) != 1 || mark(omp_get_initial_device()) != 2;
}

// CONTRACT-DAG: host launch __omp_offloading_D_F_mark_l7 device = dynamic{{$}}
// CONTRACT-DAG: host data main/begin/1 device = 0{{$}}
//@ [22+ nvptx64] known: run memory unread-result
//@ because: the host reads the old value, to show that nothing was copied back
