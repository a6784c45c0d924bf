// The team that finishes last adds up what the others stored before their `seq_cst` update.
//@ flags: -O2
//@ devices: nvptx64
//@ only: 22
//@ launches: 1
int omp_get_team_num(void), omp_get_num_teams(void);

int main(void) {
  int parts[8], done = 0, total = 0;
#pragma omp target teams num_teams(8) map(alloc : parts) map(done, total)
  {
    int before;
    parts[omp_get_team_num()] = omp_get_team_num() + 1;
#pragma omp atomic capture seq_cst
    before = done++;
    if (before == omp_get_num_teams() - 1)
      for (int i = 0; i <= before; i++)
        total += parts[i];
  }
  return total != 36;
}
//@ known: reference faults data-race
//@ because: NVPTX's back end drops the update's ordering, and clang flushes only after it
