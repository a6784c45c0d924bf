// A region uses a reference to a pointer, and no clause names it.
//@ only: 22
//@ launches: 1
struct Row { int first[2]; int *cells; };

void fill(Row *&row) {
#pragma omp target
  {
    row->first[1] = 8;
    row->cells[0] = 16;
  }
}

int main() {
  int cells[2] = {9, 10};
  Row own = {{6, 7}, cells}, *row = &own;
#pragma omp target data map(row[0:1], row->cells[0:2])
  fill(row);
  return own.first[1] != 8 || cells[0] != 16;
}
//@ [gpu] known: reference miscomputes
//@ because: when clang globalizes the pointer, it stores the address of the kernel's parameter in place of its value
