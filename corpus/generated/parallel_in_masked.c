// Only one thread starts the inner region.
//@ only: 22
//@ launches: 1
int main(void) {
  int count = 0;
#pragma omp target map(count)
#pragma omp parallel
#pragma omp masked
#pragma omp parallel num_threads(1)
#pragma omp atomic
  count++;
  return count != 1;
}
