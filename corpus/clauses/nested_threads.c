// A nested directive's `num_threads` bounds the launch, and its run-time `if` does not.
//@ only: 22
void fill(int *v, int n) {
#pragma omp target map(from : v[0 : n])
#pragma omp parallel for if (n > 64)
  for (int i = 0; i < n; i++)
    v[i] = i;
#pragma omp target map(v[0 : n])
  {
#pragma omp metadirective when(user = {condition(1)} : parallel num_threads(3)) default(single)
    v[0] = 0;
  }
}
