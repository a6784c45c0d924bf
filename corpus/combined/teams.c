// The combined forms with `teams distribute`. Each launch carries the loop's trip count.
//@ launches: 4
int main(int argc, char **argv) {
  int a[12] = {0}, n = 11 + argc;
#pragma omp target teams distribute
  for (int i = 0; i < 12; i++)
    a[i] = i;
#pragma omp target teams distribute simd dist_schedule(static, 4)
  for (int i = 0; i < n; i++)
    a[i] += 1;
#pragma omp target teams distribute parallel for collapse(2)
  for (int i = 0; i < 3; i++)
    for (int j = 0; j < 4; j++)
      a[4 * i + j] *= 2;
#pragma omp target teams distribute parallel for simd
  for (int i = 0; i < n; i += 2)
    a[i] = -a[i];
  for (int i = 0; i < 12; i++)
    if (a[i] != (i % 2 ? 2 : -2) * (i + 1))
      return 1;
  return 0;
}

// [15+] CONTRACT-DAG: host launch __omp_offloading_D_F_main_l5 trip-count = 12{{$}}
// [15+] CONTRACT-DAG: host launch __omp_offloading_D_F_main_l8 trip-count = dynamic{{$}}
// CONTRACT-DAG: host launch __omp_offloading_D_F_main_l5 teams = 0{{$}}
