// A metadirective becomes a target construct, or nothing.
//@ only: 22
//@ launches: 1
enum { LARGE = 1 };
int main(void) {
  int cells[4] = {0};
#pragma omp metadirective when(user = {condition(LARGE)} : target teams distribute parallel for map(cells)) default(simd)
  for (int i = 0; i < 4; i++)
    cells[i] = i;
#pragma omp metadirective when(user = {condition(!LARGE)} : target map(cells))
  cells[0] = 9;
  return cells[0] != 9 || cells[3] != 3;
}
