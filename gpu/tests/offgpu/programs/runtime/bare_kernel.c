// Links, and prints "63".
#include <ompx.h>
#include <stdio.h>
int main(void) {
  int id[64];
#pragma omp target teams ompx_bare num_teams(2) thread_limit(32) map(from : id)
  {
    int me = ompx_block_id_x() * 32 + ompx_thread_id_x();
    id[me] = me;
  }
  printf("%d\n", id[63]);
}
