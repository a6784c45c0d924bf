// Locals that threads may share keep their alignment, also if the optimizer puts them back on the stack.
//@ flags: -O2
//@ devices: nvptx64
//@ only: 22
//@ launches: 1
void add(long &wide, int &narrow) {
  int first = 2, second = 2;
#pragma omp parallel reduction(+ : first, second, wide, narrow)
  {}
  wide += first;
  narrow += second;
}

int main() {
  long wide = 1;
  int narrow = 2;
#pragma omp target map(wide, narrow)
#pragma omp parallel
#pragma omp for reduction(+ : wide, narrow)
  for (int i = 0; i < 4; i++)
    add(wide, narrow);
  return wide != 9 || narrow != 10;
}
