// Directives that are written as attributes.
//@ only: 22
//@ launches: 1
[[omp::directive(declare target)]];
int twice(int x) { return 2 * x; }
[[omp::directive(end declare target)]];

int main() {
  int cells[4] = {1, 2, 3, 4};
  [[omp::directive(target enter data map(to : cells))]];
  [[omp::sequence(directive(target),
                  omp::directive(parallel for))]]
  for (int i = 0; i < 4; i++)
    cells[i] = twice(cells[i]);
  [[using omp: directive(target exit data map(from : cells))]];
  return cells[3] != 8;
}
