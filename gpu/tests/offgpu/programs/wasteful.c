// It makes each kind of needless transfer, and has a branch and a kernel that never run.
int main(int count, char **words) {
  int table[100] = {1}, scratch[100] = {0}, kept[100] = {2}, sum = 0;
  for (int round = 0; round < 3; round++) {
#pragma omp target teams distribute parallel for num_teams(2) thread_limit(32) map(to : table, scratch)
    for (int i = 0; i < 100; i++) {
      scratch[i] = table[i];
      if (count > 1)
        scratch[i] = 0;
    }
  }
#pragma omp target map(kept, sum)
  sum += kept[0];
  if (count > 1) {
#pragma omp target map(sum)
    sum = 0;
  }
  return sum != 2;
}
