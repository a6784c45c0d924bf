// A chunk size of one, in a loop whose iterations the teams take in one block each.
//@ only: 22
//@ launches: 1
int main(void) {
  int count = 0;
#pragma omp target teams distribute parallel for num_teams(2) num_threads(1) \
    dist_schedule(static) schedule(static, 1) reduction(+ : count)
  for (int i = 0; i < 11; i++)
    count++;
  return count != 11;
}
//@ [x86_64] known: reference miscomputes
//@ because: clang gives each thread only its first iteration
