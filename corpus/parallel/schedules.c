// Each iteration runs once, and `static` without a chunk gives a thread or a team adjacent ones.
//@ devices: nvptx64
//@ launches: 5
#include <omp.h>
enum { N = 300 };

int main(void) {
  int hits[N] = {0}, owner[N], team[N];
#pragma omp target teams distribute parallel for num_teams(2) thread_limit(32)
  for (unsigned long i = 0; i < N; i++)
    hits[i]++;
#pragma omp target parallel for schedule(dynamic, 7)
  for (int i = N - 1; i >= 0; i--)
    hits[i]++;
#pragma omp target teams distribute parallel for dist_schedule(static, 50) schedule(static, 3)
  for (int i = 0; i < N; i++)
    hits[i]++;
#pragma omp target parallel for schedule(static) num_threads(32)
  for (int i = 0; i < N; i++)
    owner[i] = omp_get_thread_num();
#pragma omp target teams distribute parallel for dist_schedule(static) num_teams(3) thread_limit(32)
  for (int i = 0; i < N; i++)
    team[i] = omp_get_team_num();
  for (int i = 1; i < N; i++)
    if (hits[i] != 3 || owner[i] < owner[i - 1] || team[i] < team[i - 1])
      return 1;
  return hits[0] != 3 || owner[N - 1] != 31 || team[N - 1] != 2;
}
//@ [16] known: reference does not link
//@ [16] known: candidate does not link
//@ because: for a dynamic schedule, the device runtime has a variable that ptxas rejects
