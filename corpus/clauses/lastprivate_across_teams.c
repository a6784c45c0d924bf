// The value of the last iteration comes back from a combined loop.
//@ launches: 1
int main(void) {
  int last = 0;
#pragma omp target teams distribute parallel for map(last) lastprivate(last)
  for (int i = 0; i < 333; i++)
    last = i;
  return last != 332;
}
//@ [nvptx64] known: reference miscomputes
//@ [nvptx64] known: device kernel *_main_l5 shared-memory
//@ because: each thread of an SPMD kernel has its own copy of the team's variable, and all copies are written back
