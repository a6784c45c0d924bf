// Each element of an array of structs has a member with a mapper.
//@ launches: 1
struct Row { int n; int *cells; };
#pragma omp declare mapper(struct Row row) map(row, row.cells[0:row.n])
struct Page { int number; struct Row row; };

int main(void) {
  int a[2] = {1, 2}, b[2] = {3, 4};
  struct Page pages[2] = {{1, {2, a}}, {2, {2, b}}};
#pragma omp target map(pages)
  for (int i = 0; i < 2; i++)
    pages[i].row.cells[1] += pages[i].number;
  return a[1] != 3 || b[1] != 6;
}
//@ [16] known: host launch * mappers
//@ [16 cpu] known: run trace
//@ [16 gpu] known: reference miscomputes
//@ because: clang does not apply the member's mapper, so the kernel gets host pointers
//@ [22] known: host * mapper-1-counted
//@ because: the runtime counts no references for the first component of clang's mappers
