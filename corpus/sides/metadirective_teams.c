// A metadirective that becomes `teams` gives the launch teams.
//@ only: 22
//@ devices: x86_64
//@ launches: 1
int main(void) {
  int squares[8];
#pragma omp target map(from : squares)
#pragma omp metadirective when(implementation = {vendor(llvm)} : teams distribute) default(simd)
  for (int i = 0; i < 8; i++)
    squares[i] = i * i;
  return squares[7] != 49;
}

// CONTRACT: host launch __omp_offloading_D_F_main_l7 teams = 0
