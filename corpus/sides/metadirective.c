// A metadirective in device code is resolved for each side. The loop below has one iteration, and
// its `private` clause, chosen off the host only, keeps the result from changing.
//@ launches: 1
#pragma omp declare target
int probe(void) {
  int value = 2;
#pragma omp metadirective when(device = {kind(nohost)} : parallel for private(value)) default(simd)
  for (int i = 0; i < 1; i++)
    value = 1;
  return value;
}
#pragma omp end declare target

int main(void) {
  int r = 0;
#pragma omp target map(from : r)
  r = probe();
  return r != 2 || probe() != 1;
}
