// At fault without an argument: the host does not wait for the kernel.
#pragma omp requires unified_shared_memory
int counts[64];

int main(int count, char **words) {
  int *cells = counts;
#pragma omp target teams distribute parallel for nowait
  for (int i = 0; i < 64; i++)
    cells[i] += 1;
  if (count > 1) {
#pragma omp taskwait
  }
  cells[5] = 2;
#pragma omp taskwait
}
