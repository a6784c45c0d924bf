// On a combined `target`, `lastprivate` and `linear` map their scalars, so the values come back.
//@ only: 22
//@ launches: 3
int main(void) {
  int last = 0, steps = 0, both = 5;
#pragma omp target parallel for lastprivate(last)
  for (int i = 0; i < 4; i++)
    last = i;
#pragma omp target simd linear(steps : 2)
  for (int i = 0; i < 4; i++)
    steps += 2;
#pragma omp target parallel for num_threads(1) firstprivate(both) lastprivate(both)
  for (int i = 0; i < 4; i++)
    both++;
  return last != 3 || steps != 8 || both != 9;
}
//@ known: reference miscomputes
//@ known: host fallback * parameters
//@ known: host launch * map-types
//@ known: device kernel * parameters
//@ known: device kernel * writes-directly
//@ because: clang passes each scalar by value, as OpenMP 4.5 did
