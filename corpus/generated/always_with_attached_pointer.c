// `always` copies a struct that is present, though one of its pointers is attached.
//@ only: 22
//@ launches: 1
struct Row { int count; int *cells; };

int main(void) {
  int cells[2] = {5, 6}, seen = 0;
  struct Row row = {1, cells};
#pragma omp target data map(to : row, row.cells[0:2])
  {
    row.count = 2;
#pragma omp target map(always, to : row) map(seen)
    seen = row.count;
  }
  return seen != 2;
}
//@ known: reference miscomputes
//@ known: candidate miscomputes
//@ [19+ nvptx64] known: run memory stale-device-copy
//@ because: libomptarget copies no struct to the device that has an attached pointer
