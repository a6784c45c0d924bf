// At fault: only the first warp's values are copied. The others' decide nothing until the reduction
// has passed them on.
int main(void) {
  float values[128] = {0}, sum = 0;
#pragma omp target enter data map(alloc : values)
#pragma omp target update to(values[0 : 32])
#pragma omp target parallel for reduction(+ : sum) num_threads(128) map(sum)
  for (int i = 0; i < 128; i++)
    sum += values[i];
}
