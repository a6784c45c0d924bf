// Computes a triad of as many doubles as its argument says, with OpenMP or else with OpenCL.
// It prints the kernel's seconds, and fails if a result is wrong.

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec + time.tv_nsec * 1e-9;
}

#ifdef _OPENMP
static void triad(size_t n, double *a, double *b, double *c) {
#pragma omp target data map(a[:n]) map(to : b[:n], c[:n])
  {
    double start = now();
#pragma omp target teams distribute parallel for
    for (size_t i = 0; i < n; i++)
      a[i] = b[i] + 3 * c[i];
    printf("%f\n", now() - start);
  }
}
#else
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

static void triad(size_t n, double *a, double *b, double *c) {
  const char *text = "kernel void triad(global double *a, global double *b, global double *c) {"
                     "  size_t i = get_global_id(0); a[i] = b[i] + 3 * c[i]; }";
  cl_platform_id platform;
  cl_device_id device;
  clGetPlatformIDs(1, &platform, NULL);
  clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL);
  cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
  cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
  cl_program program = clCreateProgramWithSource(context, 1, &text, NULL, NULL);
  clBuildProgram(program, 1, &device, "", NULL, NULL);
  cl_kernel kernel = clCreateKernel(program, "triad", NULL);
  size_t bytes = n * sizeof *a, threads = 128;
  double *arrays[] = {a, b, c};
  cl_mem copies[3];
  for (int i = 0; i < 3; i++) {
    copies[i] = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, bytes, arrays[i], NULL);
    clSetKernelArg(kernel, i, sizeof(cl_mem), &copies[i]);
  }
  double start = now();
  clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &n, &threads, 0, NULL, NULL);
  clFinish(queue);
  printf("%f\n", now() - start);
  clEnqueueReadBuffer(queue, copies[0], CL_TRUE, 0, bytes, a, 0, NULL, NULL);
}
#endif

int main(int count, char **words) {
  size_t n = atol(words[1]);
  double *a = calloc(n, sizeof *a), *b = calloc(n, sizeof *b), *c = calloc(n, sizeof *c);
  for (size_t i = 0; i < n; i++) {
    b[i] = i;
    c[i] = 2 * i;
  }
  triad(n, a, b, c);
  for (size_t i = 0; i < n; i++)
    if (a[i] != 7 * i)
      return 1;
}
