// Only the host's choice of a metadirective uses `threads`, so only the host captures it.
//@ only: 22
//@ launches: 1
int main(void) {
  int threads = 2, cells[4] = {0};
#pragma omp target map(cells)
  {
#pragma omp metadirective when(device = {kind(nohost)} : nothing) default(parallel for num_threads(threads))
    for (int i = 0; i < 4; i++)
      cells[i] += i;
  }
  return cells[3] != 3;
}
//@ known: reference miscomputes
//@ known: device kernel *_main_l6 parameters
//@ because: clang's kernel lacks the parameter for `threads`, which its launch passes
//@ [clang] audit: kernel-parameters
