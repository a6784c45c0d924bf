// An update of a member, and of a section that counts as strided, on one directive.
//@ only: 22
//@ launches: 1
struct Box { int value; };

int main(void) {
  struct Box box = {2};
  int grid[2][4] = {{0}};
#pragma omp target data map(to : box, grid)
  {
#pragma omp target
    grid[0][3] = box.value;
#pragma omp target update to(box.value) from(grid[0:1][3:1])
  }
  return grid[0][3] != 2;
}
//@ known: reference miscomputes
//@ known: host data main/update/1 map-types
//@ known: host data main/update/1 sizes
//@ because: clang gives the section's slot no table of its dimensions
