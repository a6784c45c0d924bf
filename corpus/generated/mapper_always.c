// `always` applies to what a mapper maps.
//@ only: 22
//@ launches: 1
struct Row { int *cells; };
#pragma omp declare mapper(struct Row row) map(row, row.cells[0:2])

int main(void) {
  int cells[2] = {1, 2}, seen = 0;
  struct Row row = {cells};
#pragma omp target data map(row)
  {
    cells[1] = 9;
#pragma omp target map(always, to : row) map(seen)
    seen = row.cells[1];
  }
  return seen != 9;
}
//@ known: reference miscomputes
//@ because: clang's mapper keeps only `to` and `from` of the clause's map type
//@ known: host * mapper-1-counted
//@ because: the runtime counts no references for the first component of clang's mappers
