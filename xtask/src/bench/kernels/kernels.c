// Runs the kernel that its first argument names, on as many elements as the second says, and as often
// as the third: with OpenMP, with OpenCL, or as plain loops. It prints the seconds of the quickest
// run after the first, and a checksum of the results.

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

// Each has a name, the number of its iterations, and the body of iteration `i`. `a` gets the
// results. `side` is the side of a square of `n` elements.
#define KERNELS(EACH, REDUCTION, SERIAL)                                                           \
  EACH(triad, n, a[i] = b[i] + 3 * c[i];)                                                          \
  EACH(stencil, (side - 2) * (side - 2),                                                           \
       int at = (i / (side - 2) + 1) * side + i % (side - 2) + 1;                                  \
       a[at] = 0.2 * (b[at] + b[at - 1] + b[at + 1] + b[at - side] + b[at + side]);)               \
  EACH(matrix, side * side / 16,                                                                   \
       double sum = 0;                                                                             \
       for (int k = 0; k < side / 4; k++)                                                          \
         sum += b[i / (side / 4) * (side / 4) + k] * c[k * (side / 4) + i % (side / 4)];           \
       a[i] = sum;)                                                                                \
  EACH(transpose, side * side, a[i % side * side + i / side] = b[i];)                              \
  EACH(gather, n, a[i] = b[index[i]] + c[index[n - 1 - i]];)                                       \
  EACH(sparse, n / 8,                                                                              \
       double sum = 0;                                                                             \
       for (int k = 8 * i; k < 8 * i + 1 + index[i] % 8; k++) sum += b[k] * c[index[k]];           \
       a[i] = sum;)                                                                                \
  EACH(math, n, a[i] = exp(-b[i]) * sin(c[i]) + sqrt(b[i]);)                                       \
  EACH(particles, n / 256,                                                                         \
       float pull = 0;                                                                             \
       for (int k = 0; k < 512; k++) {                                                             \
         float x = b[k] - b[i]; float y = c[k] - c[i]; float square = x * x + y * y + 0.01f;       \
         pull += x / (square * square);                                                            \
       }                                                                                           \
       a[i] = fabs(pull);)                                                                         \
  EACH(atomics, n, ATOMIC_INCREMENT(counts[index[i] % BINS]);)                                     \
  EACH(divergence, n / 16,                                                                         \
       int steps = 0;                                                                              \
       for (long x = index[i] + 1; x != 1; steps++) x = x % 2 ? 3 * x + 1 : x / 2;                 \
       a[i] = steps;)                                                                              \
  EACH(blur, n - 8,                                                                                \
       float sum = 0;                                                                              \
       for (int k = 0; k < 9; k++) sum += (float)b[i + k] * (5 - abs(k - 4));                      \
       a[i] = sum / 25;)                                                                           \
  EACH(product, side,                                                                              \
       double sum = 0;                                                                             \
       for (int k = 0; k < side; k++) sum += b[i * side + k] * c[k];                               \
       a[i] = sum;)                                                                                \
  EACH(search, n / 8,                                                                              \
       int low = 0; int high = n;                                                                  \
       while (high - low > 1) {                                                                    \
         int middle = (low + high) / 2;                                                            \
         if (middle + b[middle] < index[i]) low = middle; else high = middle;                      \
       }                                                                                           \
       a[i] = low;)                                                                                \
  EACH(options, n / 4,                                                                             \
       double d = log(1 + b[i]) / sqrt(0.1 + c[i]);                                                \
       a[i] = pow(1 + c[i], 0.3) * erf(d) + cos(d);)                                               \
  EACH(fractal, n / 16,                                                                            \
       double x = 0; double y = 0; int k = 0;                                                      \
       for (; k < 200 && x * x + y * y < 4; k++) {                                                 \
         double next = x * x - y * y + 3 * b[i] - 2;                                               \
         y = 2 * x * y + 2 * c[i] - 1;                                                             \
         x = next;                                                                                 \
       }                                                                                           \
       a[i] = k;)                                                                                  \
  EACH(histogram, n, if (b[i] > 0.25) { ATOMIC_INCREMENT(counts[(int)(c[i] * c[i] * BINS)]); })    \
  REDUCTION(distance, side,                                                                        \
            for (int k = 0; k < side; k++) total += fabs(b[k * side + i] - c[k * side + i]);)      \
  SERIAL(chase, 1,                                                                                 \
         for (int k = 0; k < n; k++)                                                               \
           if (index[k] % 3 == 0) a[index[k] % 512] += b[k];)                                      \
  REDUCTION(reduction, n, total += b[i] * c[i];)                                                   \
  SERIAL(serial, 1,                                                                                \
         unsigned state = 1;                                                                       \
         for (int k = 1; k < n; k++) {                                                             \
           state = state * 1664525 + 1013904223;                                                   \
           a[k] = 0.5 * a[k - 1] + b[k] * (state >> 24);                                           \
         })

enum { BINS = 256 };
#define PARAMETERS(qualifier)                                                                      \
  int n, int side, qualifier double *a, qualifier const double *b, qualifier const double *c,      \
      qualifier const int *index, qualifier int *counts

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec + time.tv_nsec * 1e-9;
}

#ifndef OPENCL
#define ATOMIC_INCREMENT(cell) _Pragma("omp atomic") cell++
#define LOOP(name, pragma, count, ...)                                                             \
  __attribute__((noinline)) static void name(PARAMETERS()) {                                       \
    double total = 0;                                                                              \
    _Pragma(pragma) for (int i = 0; i < count; i++) { __VA_ARGS__ }                                \
    if (total != 0)                                                                                \
      counts[BINS] = total;                                                                        \
  }
#define EACH(name, ...) LOOP(name, "omp target teams distribute parallel for", __VA_ARGS__)
#define REDUCTION(name, ...)                                                                       \
  LOOP(name, "omp target teams distribute parallel for reduction(+ : total)", __VA_ARGS__)
#define SERIAL(name, ...) LOOP(name, "omp target", __VA_ARGS__)
KERNELS(EACH, REDUCTION, SERIAL)

static double run(const char *wanted, int rounds, PARAMETERS()) {
  double seconds = 0;
#pragma omp target data map(a[:n], counts[:BINS]) map(to : b[:n], c[:n], index[:n])
  for (int round = 0; round < rounds; round++) {
    double start = now();
#define CALL(name, ...)                                                                            \
  if (!strcmp(wanted, #name))                                                                      \
    name(n, side, a, b, c, index, counts);
    KERNELS(CALL, CALL, CALL)
    seconds = round < 2 ? now() - start : fmin(seconds, now() - start);
  }
  return seconds;
}
#else
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

enum { GROUP = 128 };
#define QUOTE(...) #__VA_ARGS__
#define TEXT(...) QUOTE(__VA_ARGS__)
#define ATOMIC_INCREMENT(cell) atomic_inc(&cell)
#define SOURCE(before, count, body, after)                                                         \
  TEXT(enum {BINS = 256}; kernel void run(PARAMETERS(global)) {                                    \
    int i = get_global_id(0);                                                                      \
    before;                                                                                        \
    if (i < count) { body }                                                                        \
    after                                                                                          \
  })
#define CHOOSE(name, count, source)                                                                \
  if (!strcmp(wanted, #name))                                                                      \
    items = count, text = source;
#define EACH(name, count, body) CHOOSE(name, count, SOURCE(, count, body, ))
// Each group leaves its sum in `a`, for the host to add up.
#define REDUCTION(name, count, body)                                                               \
  CHOOSE(name, count,                                                                              \
         SOURCE(double total = 0; local double part[128], count, body,                             \
                int own = get_local_id(0); part[own] = total;                                      \
                for (int step = 64; step > 0; step /= 2) {                                         \
                  barrier(CLK_LOCAL_MEM_FENCE);                                                    \
                  if (own < step) part[own] += part[own + step];                                   \
                }                                                                                  \
                if (own == 0) a[get_group_id(0)] = part[0];))

static double run(const char *wanted, int rounds, PARAMETERS()) {
  const char *text = NULL;
  size_t items = 0;
  KERNELS(EACH, REDUCTION, EACH)
  size_t group = items > 1 ? GROUP : 1;
  items = (items + group - 1) / group * group;

  cl_platform_id platform;
  cl_device_id device;
  clGetPlatformIDs(1, &platform, NULL);
  clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL);
  cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
  cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
  cl_program program = clCreateProgramWithSource(context, 1, &text, NULL, NULL);
  if (clBuildProgram(program, 1, &device, "", NULL, NULL) != CL_SUCCESS)
    exit(1);
  cl_kernel kernel = clCreateKernel(program, "run", NULL);
  clSetKernelArg(kernel, 0, sizeof n, &n);
  clSetKernelArg(kernel, 1, sizeof side, &side);
  const void *arrays[] = {a, b, c, index, counts};
  size_t sizes[] = {n * sizeof *a, n * sizeof *b, n * sizeof *c, n * sizeof *index, BINS * sizeof *counts};
  cl_mem copies[5];
  for (int i = 0; i < 5; i++) {
    copies[i] = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizes[i], (void *)arrays[i], NULL);
    clSetKernelArg(kernel, 2 + i, sizeof(cl_mem), &copies[i]);
  }
  double seconds = 0;
  for (int round = 0; round < rounds; round++) {
    double start = now();
    clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, &group, 0, NULL, NULL);
    clFinish(queue);
    seconds = round < 2 ? now() - start : fmin(seconds, now() - start);
  }
  clEnqueueReadBuffer(queue, copies[0], CL_TRUE, 0, sizes[0], a, 0, NULL, NULL);
  clEnqueueReadBuffer(queue, copies[4], CL_TRUE, 0, sizes[4], counts, 0, NULL, NULL);
  return seconds;
}
#endif

int main(int count, char **words) {
  int n = atoi(words[2]), rounds = atoi(words[3]);
  double *a = calloc(n, sizeof *a), *b = calloc(n, sizeof *b), *c = calloc(n, sizeof *c);
  int *index = calloc(n, sizeof *index), *counts = calloc(BINS + 1, sizeof *counts);
  for (int i = 0; i < n; i++) {
    b[i] = drand48();
    c[i] = drand48();
    index[i] = lrand48() % n;
  }
  double seconds = run(words[1], rounds, n, sqrt(n), a, b, c, index, counts);
  double checksum = counts[BINS];
  for (int i = 0; i < n; i++)
    checksum += a[i];
  for (int i = 0; i < BINS; i++)
    checksum += (double)counts[i] * i / rounds;
  printf("%.9f %.9g\n", seconds, checksum);
}
