// `num_teams` and `thread_limit` reach the launch, as constants or as run-time values.
//@ launches: 2
#include <omp.h>

int main(int argc, char **argv) {
  int teams = 0, threads = 0;
#pragma omp target teams num_teams(7) thread_limit(33) map(tofrom : teams)
  if (omp_get_team_num() == 0)
    teams = omp_get_num_teams();
#pragma omp target teams num_teams(argc) thread_limit(argc + 1) map(tofrom : threads)
#pragma omp parallel
  if (omp_get_thread_num() == 0)
    threads = omp_get_num_threads();
  return teams < 1 || teams > 7 || threads < 1 || threads > 2;
}

// CONTRACT-DAG: host launch __omp_offloading_D_F_main_l7 teams = 7{{$}}
// CONTRACT-DAG: host launch __omp_offloading_D_F_main_l7 threads = 33{{$}}
// CONTRACT-DAG: host launch __omp_offloading_D_F_main_l10 teams = dynamic{{$}}
