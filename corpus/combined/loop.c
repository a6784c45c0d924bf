// The combined forms with `loop`.
//@ only: 18+
//@ launches: 2
int main(void) {
  int a[6] = {0};
#pragma omp target teams loop
  for (int i = 0; i < 6; i++)
    a[i] = i;
#pragma omp target parallel loop
  for (int i = 0; i < 6; i++)
    a[i] += 10;
  return a[0] != 10 || a[5] != 15;
}
