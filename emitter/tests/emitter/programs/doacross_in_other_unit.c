// Functions of another unit have loops with `ordered(1)` and with task reductions.
// Only for a GPU, since libomp fails an assertion on the orphaned task.
#pragma omp declare target
extern int total;
void prefix_sums(int *cells), count_in_tasks(void), add_one(void);
#pragma omp end declare target

#ifdef LIBRARY
int total;

void prefix_sums(int *cells) {
#pragma omp for ordered(1) schedule(static, 1)
  for (int i = 1; i < 50; i++) {
#pragma omp ordered depend(sink : i - 1)
    cells[i] += cells[i - 1];
#pragma omp ordered depend(source)
  }
#pragma omp for ordered(1) schedule(dynamic)
  for (int i = 50; i < 100; i++) {
#pragma omp ordered depend(sink : i - 1)
    cells[i] += cells[i - 1];
#pragma omp ordered depend(source)
  }
#pragma omp for schedule(dynamic)
  for (int i = 0; i < 100; i++)
    cells[i] *= 2;
}

void add_one(void) {
#pragma omp task in_reduction(+ : total)
  total += 1;
}

void count_in_tasks(void) {
#pragma omp for reduction(task, + : total)
  for (int i = 0; i < 100; i++) {
    total += 2;
    add_one();
  }
}
#else
int main(void) {
  int cells[100], seen;
  for (int i = 0; i < 100; i++)
    cells[i] = 1;
#pragma omp target parallel num_threads(64) map(cells)
  {
    prefix_sums(cells);
    count_in_tasks();
  }
#pragma omp target map(from : seen)
  seen = total;
  for (int i = 0; i < 100; i++)
    if (cells[i] != 2 * (i + 1))
      return 1;
  return seen != 300;
}
#endif
