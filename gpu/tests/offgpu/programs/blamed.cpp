// Mistakes of the program's in memory that looks like the device runtime's. `reduction` is sound.
#pragma omp declare target
namespace {
int Cnt;
}
#pragma omp end declare target

int main(int count, char **words) {
  int sum = 0;
  if (words[1][0] == 'r') {
#pragma omp target teams distribute parallel for reduction(+ : sum) num_teams(4)
    for (int i = 0; i < 640; i++)
      sum += i;
  } else if (words[1][0] == 'c') {
#pragma omp target teams distribute parallel for map(sum)
    for (int i = 0; i < 64; i++)
      if (++Cnt > 64)
        sum = 1;
  } else {
#pragma omp target teams num_teams(1) thread_limit(8) map(sum)
    {
      int pair[2];
#pragma omp parallel for
      for (int i = 0; i < count - 1; i++)
        pair[i] = i;
      if (pair[count - 1] > 3)
        sum = 1;
    }
  }
}
