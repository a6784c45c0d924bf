// The combined forms with `parallel` and `simd`, and no `teams`.
//@ launches: 5
int main(void) {
  int once = 0, a[8] = {0}, last = 0;
#pragma omp target parallel num_threads(2) map(tofrom : once)
#pragma omp single
  once += 1;
#pragma omp target parallel for lastprivate(last) map(from : last)
  for (int i = 0; i < 8; i++)
    last = a[i] = i;
#pragma omp target parallel for simd schedule(static, 2)
  for (int i = 0; i < 8; i++)
    a[i] *= 2;
#pragma omp target simd
  for (int i = 0; i < 8; i++)
    a[i] += 1;
#pragma omp target parallel for schedule(dynamic)
  for (int i = 7; i >= 0; i--)
    a[i] *= 3;
  for (int i = 0; i < 8; i++)
    if (a[i] != 6 * i + 3)
      return 1;
  return once != 1 || last != 7;
}

// CONTRACT-DAG: host launch __omp_offloading_D_F_main_l5 teams = 1{{$}}
// CONTRACT-DAG: host launch __omp_offloading_D_F_main_l5 threads = 2{{$}}
//@ [16 nvptx64] known: reference does not link
//@ [16 nvptx64] known: candidate does not link
//@ because: the device runtime keeps a dynamic schedule in a `.local` variable, which PTX allows only in a function
