// LLVM updates a `short` through the word around it, which reaches past the mapping.
int main(void) {
  short count = 0;
#pragma omp target parallel for map(count)
  for (int i = 0; i < 40; i++)
#pragma omp atomic
    count += 1;
  return count != 40;
}
