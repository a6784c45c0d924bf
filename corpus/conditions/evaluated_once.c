// The expressions of `if`, `device`, `num_teams` and `thread_limit` are each evaluated once.
//@ launches: 1
static int calls[4];
static int count(int clause, int value) {
  calls[clause]++;
  return value;
}

int main(void) {
  int r = 0;
#pragma omp target teams if(count(0, 1)) device(count(1, 0)) num_teams(count(2, 1)) \
    thread_limit(count(3, 1)) map(from : r)
  r = 6;
  return r != 6 || calls[0] != 1 || calls[1] != 1 || calls[2] != 1 || calls[3] != 1;
}
