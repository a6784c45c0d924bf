// Mistakes between the host and the device. The argument chooses one, and a comment marks its line.
#include <omp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define IS(name) (!strcmp(words[1], name))
enum { N = 2000 };

int gain = 1;
#pragma omp declare target(gain)

struct Row {
  int n;
  int *cells;
};
#pragma omp declare mapper(struct Row row) map(row, row.cells[0 : row.n])

static int total(int *values) {
  int sum = 0;
#pragma omp target teams distribute parallel for reduction(+ : sum)
  for (int i = 0; i < N; i++)
    sum += values[i]; // stale-device stale-after-library reused-block
  return sum;
}

static void fill(int *values, int value) {
#pragma omp target teams distribute parallel for
  for (int i = 0; i < N; i++)
    values[i] = value;
}

struct Moments {
  int of_order[8];
};
static int mean(struct Moments moments) { return moments.of_order[1]; }
static int compare(const void *one, const void *other) { return one != other; }

static void own_handler(int signal) { _exit(signal); }

int main(int count, char **words) {
  int *a = calloc(N, sizeof *a), *b = calloc(N, sizeof *b), got = 0;
  int gpu = omp_get_default_device(), host = omp_get_initial_device();

  if IS("stale-device") {
#pragma omp target data map(to : a[0 : N])
    {
      a[1500] = 7;
      got = total(a);
    }
  } else if IS("stale-after-library") {
#pragma omp target data map(to : a[0 : N])
    {
      sscanf("7", "%d", &a[3]);
      got = total(a);
    }
  } else if IS("stale-counter") {
#pragma omp target data map(tofrom : a[0 : 1])
    for (int round = 0; round < 2; round++) {
      a[0] = 0;
#pragma omp target teams distribute parallel for
      for (int i = 0; i < N; i++)
#pragma omp atomic
        a[0]++; // stale-counter
    }
  } else if IS("stale-variable") {
    gain = 2;
#pragma omp target map(from : got)
    got = gain; // stale-variable
  } else if IS("stale-member") {
    struct Row row = {N, a};
#pragma omp target data map(row)
    {
      a[2] = 1;
#pragma omp target map(from : got)
      got = row.cells[2]; // stale-member
    }
  } else if IS("stale-on-other-device") {
#pragma omp target enter data map(to : a[0 : N]) device(0)
#pragma omp target enter data map(to : a[0 : N]) device(1)
    fill(a, 1);
#pragma omp target update from(a[0 : N]) device(0)
#pragma omp target map(from : got) device(1)
    got = a[5]; // stale-on-other-device
  } else if IS("reused-block") {
#pragma omp target enter data map(to : a[0 : N])
    free(a);
    int *volatile again = malloc(N * sizeof *a);
    memset(again, 1, N * sizeof *a);
    got = total(again);
  } else if IS("stale-host") {
#pragma omp target data map(a[0 : N])
    {
      fill(a, 3);
#pragma omp target update from(a[0 : N - 1])
      for (int i = 0; i < N; i++)
        got += a[i]; // stale-host
    }
  } else if IS("stale-in-library") {
#pragma omp target data map(a[0 : N])
    {
      fill(a, 3);
      fwrite(a, sizeof *a, N, fopen("/dev/null", "w")); // stale-in-library
    }
  } else if IS("stale-string") {
#pragma omp target data map(a[0 : N])
    {
      fill(a, 'x');
      printf("%d %s\n", count, (char *)a); // stale-string
    }
  } else if IS("stale-beside-input") {
#pragma omp target data map(a[0 : N])
    {
      fill(a, 3);
      fread(a, sizeof *a, 2, fopen("/dev/zero", "r"));
      got = a[1] + 1;
      got += a[2]; // stale-beside-input
    }
  } else if IS("stale-in-sort") {
#pragma omp target data map(a[0 : N])
    {
      fill(a, 3);
      qsort(a, N, sizeof *a, compare); // stale-in-sort
    }
  } else if IS("stale-by-value") {
    int (*volatile reader)(struct Moments) = mean;
    _Alignas(8) struct Moments own = {0};
#pragma omp target data map(own)
    {
#pragma omp target
      own.of_order[1] = 3;
      got = reader(own); // stale-by-value
    }
  } else if (IS("stale-argument") || IS("stale-private")) {
    int factor = 0, pair[2] = {0};
#pragma omp target data map(factor, pair)
    {
#pragma omp target map(factor)
      factor = pair[1] = 3;
      if IS("stale-private") {
#pragma omp target firstprivate(pair) map(from : got) // stale-private
        got = pair[1];
      } else {
#pragma omp target map(from : got) // stale-argument
        got = factor;
      }
    }
  } else if IS("stale-in-other-copy") {
#pragma omp target data map(a[0 : N])
    {
      fill(a, 3);
      omp_target_memcpy(omp_target_alloc(4, gpu), a, 4, 0, 0, gpu, host); // stale-in-other-copy
    }
  } else if IS("stale-in-unknown-library") {
#pragma omp target data map(a[0 : N])
    {
      fill(a, 3);
      got = atoi((char *)a); // stale-in-unknown-library
    }
  } else if IS("stale-after-unknown-library") {
#pragma omp target data map(a[0 : N])
    {
      fill(a, 3);
      sscanf("7", "%d", a);
      got = a[N - 1] + 1; // stale-after-unknown-library
    }
  } else if IS("unwritten") {
#pragma omp target map(from : a[0 : N])
    for (int i = 1; i < N; i++)
      a[i] = i;
    got = a[0] + 1; // unwritten
  } else if IS("lost") {
#pragma omp target data map(to : a[0 : N])
    fill(a, 3);
    got = a[9] + 1; // lost
  } else if IS("lost-in-place") {
#pragma omp target map(to : a[0 : N])
    a[9]++;
    got = a[9] + 1; // lost-in-place
  } else if IS("lost-beside-result") {
#pragma omp target map(to : a[0 : N]) map(b[0 : N])
    a[9] = b[9]++ + 1;
    got = a[9] + 1; // lost-beside-result
  } else if IS("lost-in-part") {
#pragma omp target enter data map(to : a[0 : N])
#pragma omp target
    a[N - 1] += ++a[0];
#pragma omp target exit data map(from : a[0 : N / 2])
    got = a[N - 1] + 1; // lost-in-part
  } else if IS("lost-scratch") {
#pragma omp target data map(to : a[0 : N])
    {
      fill(a, 3);
      got = total(a);
    }
    got += a[9]; // lost-scratch
  } else if IS("lost-between-kernels") {
#pragma omp target data map(to : a[0 : N])
    fill(a, 3);
#pragma omp target map(to : a[0 : N]) map(from : got)
    got = a[9]; // lost-between-kernels
  } else if IS("unmapped-scalar") {
    int own = 3, flag = 0;
#pragma omp target teams distribute parallel for firstprivate(own)
    for (int i = 0; i < N; i++)
      flag = ++own + count;
    got = own + count;
    got += flag; // unmapped-scalar
  } else if IS("unmapped-scalar-sum") {
    double sum = 0;
#pragma omp target
    for (int i = 0; i < N; i++)
      sum += 0.5 * i;
    got = sum; // unmapped-scalar-sum
  } else if IS("unmapped-scalar-in-use") {
#pragma omp target map(a[0 : N])
    while (count--)
      a[count] = 1;
    got = count + 1; // unmapped-scalar-in-use
  } else if IS("scalar-mapped-elsewhere") {
#pragma omp target data map(got) // scalar-mapped-elsewhere
#pragma omp target
    got = 1;
  } else if IS("left-at-exit") {
#pragma omp target enter data map(alloc : a[0 : N]) // left-at-exit
    fill(a, 3);
  } else if IS("two-kernels") {
#pragma omp target map(a[0 : N]) nowait
    a[1] = 1;
#pragma omp target map(to : a[0 : N]) map(from : got) nowait
    got = a[1]; // two-kernels
#pragma omp taskwait
  } else if IS("wrong-dependence") {
#pragma omp target data map(a[0 : N], b[0 : N])
    {
#pragma omp target nowait depend(in : a[0])
      b[0] = a[0];
#pragma omp target nowait depend(in : a[0])
      a[0] = 1; // wrong-dependence
#pragma omp taskwait
    }
  } else if IS("first-of-many-kernels") {
#pragma omp target data map(a[0 : N])
    {
      for (int i = 0; i < 100; i++)
#pragma omp target nowait
        a[100 + i] = a[i];
#pragma omp target
      a[0] = 1; // first-of-many-kernels
#pragma omp taskwait
    }
  } else if IS("kernel-and-update") {
#pragma omp target data map(a[0 : N])
    {
#pragma omp target nowait
      a[1] = 1;
#pragma omp target update from(a[0 : N]) // kernel-and-update
#pragma omp taskwait
    }
  } else if IS("kernel-and-unmapping") {
#pragma omp target enter data map(to : a[0 : N])
#pragma omp target nowait
    a[1] = 1;
#pragma omp target exit data map(release : a[0 : N]) // kernel-and-unmapping
#pragma omp taskwait
  } else if IS("host-and-copy-back") {
#pragma omp target map(a[0 : N]) nowait
    a[1] = 1;
    got = a[1] + 1; // host-and-copy-back
#pragma omp taskwait
  } else if IS("host-after-data-region") {
    int own[4] = {0};
#pragma omp target data map(own)
#pragma omp target nowait
    own[1] = 1;
    got = own[1] + 1; // host-after-data-region
#pragma omp taskwait
  } else if IS("host-and-update") {
#pragma omp target data map(to : a[0 : N])
    {
#pragma omp target update to(a[0 : N]) nowait
      a[7] = 1; // host-and-update
#pragma omp taskwait
    }
  } else if IS("host-task-first") {
#pragma omp target data map(a[0 : N])
    {
      fill(a, 3);
#pragma omp parallel num_threads(2)
#pragma omp single
      {
#pragma omp task
        a[7] = 1; // host-task-first
        usleep(50000);
#pragma omp target update from(a[0 : N])
      }
    }
  } else if IS("two-threads") {
#pragma omp target data map(a[0 : N])
#pragma omp parallel num_threads(2)
#pragma omp target
    a[0]++; // two-threads
  } else if IS("free-and-copy") {
#pragma omp target map(a[0 : N]) nowait
    a[1] = 1;
    free(a); // free-and-copy
#pragma omp taskwait
  } else if IS("asynchronous-copy") {
    int *buffer = omp_target_alloc(4, gpu);
    omp_target_memcpy_async(buffer, a, 4, 0, 0, gpu, host, 0, NULL);
#pragma omp target is_device_ptr(buffer)
    *buffer = 1; // asynchronous-copy
#pragma omp taskwait
  } else if IS("device-address") {
    signal(SIGSEGV, own_handler);
#pragma omp target data map(a[0 : N]) use_device_ptr(a)
    got = a[1] + 1; // device-address
  } else if IS("device-address-in-library") {
    got = strlen(omp_target_alloc(4, gpu)); // device-address-in-library
  } else if IS("device-address-in-system-call") {
    got = write(1, omp_target_alloc(4, gpu), 4); // device-address-in-system-call
  } else if IS("device-address-in-copy") {
    int *buffer = omp_target_alloc(4, gpu);
    got = 2 * omp_target_memcpy(buffer, buffer, 4, 0, 0, gpu, host); // device-address-in-copy
  } else if IS("long-section") {
#pragma omp target map(from : a[1 : N]) // long-section
    a[1] = 1;
  } else if IS("long-section-into-mapping") {
#pragma omp target data map(to : b[0 : N])
#pragma omp target map(a[0 : 3 * N]) // long-section-into-mapping
    a[1] = 1;
  } else if IS("write-before-mapping") {
#pragma omp parallel num_threads(2)
    if (omp_get_thread_num()) {
      a[1] = 1; // write-before-mapping
    } else {
      usleep(200000);
#pragma omp target map(to : a[0 : N]) map(from : got)
      got = a[1];
    }
  } else if IS("write-among-many-reads") {
#pragma omp parallel num_threads(2)
    if (omp_get_thread_num()) {
      a[1] = 1; // write-among-many-reads
      for (int i = 2; i < 100; i++)
#pragma omp task if (0)
        b[0] += a[i];
    } else {
      usleep(200000);
#pragma omp target map(to : a[0 : 2]) map(from : got)
      got = a[1];
    }
  } else if IS("write-before-relaxed-atomic") {
    int done = 0, seen = 0;
#pragma omp parallel num_threads(2) firstprivate(seen)
    if (omp_get_thread_num()) {
      a[1] = 1; // write-before-relaxed-atomic
#pragma omp atomic
      done++;
    } else {
      while (!seen)
#pragma omp atomic read
        seen = done;
#pragma omp target map(to : a[0 : N]) map(from : got)
      got = a[1];
    }
  } else if IS("wrong-device") {
    int *buffer = omp_target_alloc(4, 0);
#pragma omp target device(1) is_device_ptr(buffer)
    *buffer = 1; // wrong-device
  } else if IS("wrong-device-in-copy") {
    omp_target_memcpy(omp_target_alloc(4, 1), a, 4, 0, 0, 0, host); // wrong-device-in-copy
  }
  printf("%d\n", got);
}
