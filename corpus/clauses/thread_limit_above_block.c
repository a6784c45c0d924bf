// A `thread_limit` above the 1024 threads of a GPU's block is only an upper bound.
//@ flags: -O2
//@ only: 22
//@ launches: 1
int main(void) {
  int flags[50] = {0};
#pragma omp target teams distribute parallel for num_teams(1) thread_limit(1100) map(flags)
  for (int i = 0; i < 50; i++)
    flags[i] = 1;
  return flags[0] + flags[49] != 2;
}
//@ [gpu] known: reference miscomputes
//@ [gpu] known: device kernel *_main_l7 bounds
//@ [gpu] known: device kernel *_main_l7 threads
//@ because: clang gives the kernel a bound of 1100 threads, and the optimizer then empties it
//@ [clang gpu] audit: launch-bound
