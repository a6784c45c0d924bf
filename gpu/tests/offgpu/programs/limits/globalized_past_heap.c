// `cells` is globalized, which takes 16 MiB from a heap of 8 MiB.
enum { N = 4 << 20 };
int main(int argc, char **argv) {
  int got = 0;
#pragma omp target map(from : got)
  {
    int cells[N];
#pragma omp parallel for
    for (int i = 0; i < N; i += 4096) cells[i] = i;
    got = cells[4096 * argc];
  }
  return got != 4096;
}
