// A team's copy of a reduction variable is shared with a `parallel` region, in a debug build.
//@ flags: -g
//@ only: 22
//@ launches: 1
int main(void) {
  double total = 0;
#pragma omp target map(total)
#pragma omp teams num_teams(2) reduction(+ : total)
#pragma omp distribute
  for (int half = 0; half < 2; half++)
#pragma omp parallel for reduction(+ : total)
    for (int i = 0; i < 64; i++)
      total += 1;
  return total != 128;
}
//@ [gpu] known: reference faults foreign-stack
//@ because: with -g, clang leaves the team's copy on the main thread's stack
//@ [clang gpu] audit: shared-stack
