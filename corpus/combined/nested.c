// The clauses of a `teams` directly inside `target` reach the launch, as if the two were combined.
//@ launches: 2
int main(void) {
  int a[8] = {0}, hits = 0;
#pragma omp target
#pragma omp teams num_teams(2) thread_limit(4)
#pragma omp distribute
  for (int i = 0; i < 2; i++)
#pragma omp parallel for
    for (int j = 0; j < 4; j++)
      a[4 * i + j] = i + j;
#pragma omp target map(tofrom : hits)
  {
    hits = 100;
#pragma omp parallel sections
    {
#pragma omp section
#pragma omp critical
      hits += 1;
#pragma omp section
#pragma omp critical
      hits += 2;
    }
  }
  return a[7] != 4 || hits != 103;
}

// CONTRACT-DAG: host launch __omp_offloading_D_F_main_l5 teams = 2{{$}}
// [15+] CONTRACT-DAG: host launch __omp_offloading_D_F_main_l12 teams = -1{{$}}
