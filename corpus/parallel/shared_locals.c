// The workers of a generic kernel reach its locals, and those of the function that starts them.
//@ devices: nvptx64
//@ launches: 1
#pragma omp declare target
static void add(int *cells, int amount) {
#pragma omp for
  for (int i = 0; i < 40; i++)
    cells[i] += amount;
}

static int count_threads(void) {
  int count = 0;
#pragma omp parallel num_threads(64)
#pragma omp critical
  count++;
  return count;
}
#pragma omp end declare target

int main(void) {
  int last = 0, threads = 0, amount = 3;
#pragma omp target map(from : last, threads)
  {
    int cells[40] = {0}, step = 0;
#pragma omp parallel
    {
#pragma omp single
      step = amount + 1;
      add(cells, step);
    }
    last = cells[39];
    threads = count_threads();
  }
  return last != 4 || threads != 64;
}
