// Right result: the device agrees with a serial loop on each construct, and nothing is reported.
#include <complex.h>
#include <math.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

#define PRAGMA(...) _Pragma(#__VA_ARGS__)
#define EXPECT(condition) (void)((condition) || printf("line %d is wrong\n", __LINE__))

enum { N = 333, SUM = N * (N - 1) / 2 };

#pragma omp declare target
static int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }
static int twice(int n) { return 2 * n; }
static int square(int n) { return n * n; }
static int (*table[])(int) = {twice, square, fibonacci};
typedef struct { char tag; double value; } Padded;
static Padded pad(int n) { Padded own; own.tag = n; own.value = n; return own; }
static int varying(int n) {
  int own[n + 1], sum = 0;
  for (int i = 0; i <= n; i++) own[i] = i;
  for (int i = 0; i <= n; i++) sum += own[n - i];
  return sum;
}
#pragma omp end declare target

#define SCHEDULE(expected_last, ...)                                                               \
  {                                                                                                \
    int visits[N] = {0}, last = 0, wrong = 0;                                                      \
    PRAGMA(omp target __VA_ARGS__)                                                                 \
    for (int i = 0; i < N; i++) visits[last = i]++;                                                \
    for (int i = 0; i < N; i++) wrong += visits[i] != 1;                                           \
    EXPECT(!wrong && last == expected_last);                                                       \
  }

static void schedules(void) {
  SCHEDULE(0, teams distribute parallel for num_teams(3) num_threads(40) private(last))
  SCHEDULE(0, teams distribute parallel for schedule(dynamic, 3) private(last))
  SCHEDULE(N - 1, parallel for num_threads(7) schedule(static, 5) map(last) lastprivate(last))
  SCHEDULE(N - 1, parallel for num_threads(33) schedule(guided) map(last) lastprivate(last))
}

static void reductions(int threads) {
  long sum = 0;
  double most = 0;
  char bits = 0;
  int parts[3] = {0};
#pragma omp target teams distribute parallel for num_teams(5) num_threads(threads)                 \
    reduction(+ : sum, parts[:3]) reduction(max : most) reduction(| : bits)
  for (int i = 0; i < N; i++) {
    sum += i;
    parts[i % 3]++;
    most = i > most ? i : most;
    bits |= 1 << i % 7;
  }
  EXPECT(sum == SUM && most == N - 1 && bits == 127 && parts[2] == N / 3);
}

static void synchronization(void) {
  int guarded = 0, neighbours[96], order = 0, tasks = 0;
  short narrow = 0;
  float real = 0;
#pragma omp target teams num_teams(1) map(guarded, order, tasks, narrow, real) map(from : neighbours)
  {
    int tile[96];
    guarded = fibonacci(3);
#pragma omp parallel num_threads(96)
    {
      int own = omp_get_thread_num(), size = omp_get_num_threads();
      tile[own] = own;
#pragma omp barrier
      neighbours[own] = tile[(own + 1) % size];
#pragma omp critical
      guarded++;
#pragma omp atomic
      narrow += 2;
#pragma omp atomic
      real += 0.5f;
#pragma omp for ordered
      for (int i = 0; i < 5; i++)
#pragma omp ordered
        order = 10 * order + i;
#pragma omp single
      {
#pragma omp task shared(tasks)
        tasks = size;
      }
    }
  }
  EXPECT(guarded == 98 && narrow == 192 && real == 48 && order == 1234 && tasks == 96);
  EXPECT(neighbours[0] == 1 && neighbours[95] == 0);
}

static void calls(void) {
  int results[40];
  Padded copies[40];
#pragma omp target parallel for map(from : results, copies)
  for (int i = 0; i < 40; i++) {
    int *heap = malloc(sizeof *heap);
    *heap = table[i % 3](i % 11);
    results[i] = *heap + varying(i);
    free(heap);
    copies[i] = pad(i);
  }
  for (int i = 0; i < 40; i++)
    EXPECT(results[i] == table[i % 3](i % 11) + varying(i) && copies[i].value == i);
}

static void library(double x) {
  double got[4];
#pragma omp target map(from : got)
  {
    int exponent;
    double _Complex z = x + 2 * I;
    got[0] = sin(x) + pow(x, 1.5) + expf(x) + fmod(7, x);
    got[1] = frexp(10 * x, &exponent);
    got[2] = exponent;
    got[3] = __real__(z * z);
    printf("%s|%5.2f|%-3d|%lx|%c|%%\n", "text", x, exponent, 1l << 40, 'c');
  }
  EXPECT(fabs(got[0] - (sin(x) + pow(x, 1.5) + expf(x) + fmod(7, x))) < 1e-5);
  EXPECT(got[1] == 0.625 && got[2] == 5 && got[3] == 0);
}

int main(int count, char **words) {
  schedules();
#pragma omp parallel for num_threads(4)
  for (int threads = 1; threads < 128; threads += 21)
    reductions(threads);
  synchronization();
  calls();
  library(count + 1);
}
