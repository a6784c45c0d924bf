// Each iteration of a `teams loop` runs once, if that is not combined with its `target`.
//@ only: 22
//@ launches: 1
int main(void) {
  int visits[4] = {0};
#pragma omp target
#pragma omp teams loop
  for (int i = 0; i < 4; i++)
    visits[i] += 2;
  return visits[3] != 2;
}
//@ [gpu] known: reference miscomputes
//@ [gpu] known: device kernel __omp_offloading_D_F_main_l6 calls
//@ [gpu] known: device kernel __omp_offloading_D_F_main_l6 mode
//@ [gpu] known: device kernel __omp_offloading_D_F_main_l6 state-machine
//@ because: clang makes the kernel SPMD and the loop a plain `distribute`, so every thread of a team runs each iteration
