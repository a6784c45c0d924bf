// An update of a struct applies the mapper of its member, as a map does.
//@ only: 22
//@ launches: 1
struct Row { int *cells; };
#pragma omp declare mapper(struct Row row) map(row, row.cells[0:2])
struct Page { int number; struct Row row; };

int main(void) {
  int cells[2] = {1, 2}, seen = 0;
  struct Page page = {1, {cells}};
#pragma omp target data map(page)
  {
#pragma omp target
    page.row.cells[1] = page.number = 9;
#pragma omp target update from(page)
    seen = page.number + page.row.cells[1];
  }
  return seen != 18;
}
//@ known: reference miscomputes
//@ known: host data main/update/1 mappers
//@ because: clang applies the member's mapper in a map, but in an update only for an array
//@ known: host * mapper-1-counted
//@ because: the runtime counts no references for the first component of clang's mappers
