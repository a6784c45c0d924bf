// Declare-target struct sized by __BIGGEST_ALIGNMENT__, a macro whose value differs between host and device.
//@ launches: 1
struct Cell { char c; } __attribute__((aligned));
struct Row { char head; Cell cells[__BIGGEST_ALIGNMENT__]; int tail; };
#pragma omp declare target
Row row;
#pragma omp end declare target
int main() {
  int r = 0;
  row.tail = 3;
#pragma omp target update to(row)
#pragma omp target map(from : r)
  r = row.tail;
  return r != 3;
}

//@ [nvptx64] audit: variable-size row
//@ [22 nvptx64] known: reference faults host-address
//@ [22 nvptx64] known: candidate faults host-address
//@ [22 nvptx64] known: run memory host-address
//@ because: the runtime finds no device variable of the host's size, and copies to the host's address
//@ [16 nvptx64] known: reference miscomputes
//@ [16 nvptx64] known: candidate miscomputes
//@ because: the runtime refuses an image whose variable has another size than the host's
