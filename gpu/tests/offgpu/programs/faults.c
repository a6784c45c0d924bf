// Commits the fault that its argument names. A comment marks the line that the report must name.
#include <assert.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define WHEN(name) if (!strcmp(words[1], name))

#pragma omp declare target
static int descend(int depth) { return depth ? descend(depth + 1) + 1 : 0; } // stack-overflow
static void wait_at(int barrier) {
#ifdef __NVPTX__
  __asm__ volatile("barrier.sync %0;" ::"r"(barrier)); // barrier
#endif
}
#pragma omp end declare target

static int only_on_host(void) { return 1; }

int main(int count, char **words) {
  int cells[64] = {0}, result = 0, *null = NULL, (*function)(void) = only_on_host;
  int *device = omp_target_alloc(sizeof cells, 0);
  WHEN("before") {
#pragma omp target map(cells, result)
    result = cells[1 - count]; // before
  }
  WHEN("freed-by-host") {
    omp_target_free(device, 0);
#pragma omp target is_device_ptr(device)
    *device = 1; // freed-by-host
  }
  WHEN("freed-by-kernel") {
#pragma omp target map(result)
    {
      int *own = malloc(4);
      free(own);
      result = *own; // freed-by-kernel
    }
  }
  WHEN("double-free") {
#pragma omp target
    {
      void *own = malloc(4);
      free(own);
      free(own); // double-free
    }
  }
  WHEN("long-copy") omp_target_memcpy(device, cells, sizeof cells, 4, 0, 0, omp_get_initial_device());
  WHEN("misaligned") {
#pragma omp target map(cells, result)
    result = *(int *)((char *)cells + count); // misaligned
  }
  WHEN("null") {
#pragma omp target is_device_ptr(null)
    null[2] = 1; // null
  }
  WHEN("host-function") {
#pragma omp target firstprivate(function) map(result)
    result = function(); // host-function
  }
  WHEN("trap") {
#pragma omp target
    __builtin_trap(); // trap
  }
  WHEN("assert") {
#pragma omp target
    assert(count == 99); // assert
  }
  WHEN("stack-overflow") {
#pragma omp target map(result)
    result = descend(1);
  }
  WHEN("barrier") {
#pragma omp target parallel num_threads(64)
    wait_at(2 + omp_get_thread_num() / 32);
  }
  WHEN("race-in-team") {
#pragma omp target teams num_teams(1) map(cells)
    {
      int tile[64];
#pragma omp allocate(tile) allocator(omp_pteam_mem_alloc)
#pragma omp parallel num_threads(64)
      {
        int own = omp_get_thread_num();
        tile[own] = own;
#pragma omp barrier
        cells[own] = tile[63 - own];
        tile[own] = -1; // race-in-team
      }
    }
  }
  WHEN("race-of-teams") {
#pragma omp target teams num_teams(2) map(result)
    result = omp_get_team_num() + 1; // race-of-teams
  }
  WHEN("race-with-equal-writes") {
#pragma omp target parallel num_threads(64) map(result)
    {
      result = 1;
      if (omp_get_thread_num() == 63)
        result = 2; // race-with-equal-writes
    }
  }
  WHEN("uninitialized-local") {
#pragma omp target map(result)
    {
      int local[4];
      local[0] = 1;
      result = local[count]; // uninitialized-local
    }
  }
  WHEN("uninitialized-print") {
#pragma omp target is_device_ptr(device)
    printf("%d\n", *device); // uninitialized-print
  }
  WHEN("call-of-data") {
#pragma omp target map(result) is_device_ptr(device)
    result = ((int (*)(void))device)(); // call-of-data
  }
  WHEN("private-array") {
#pragma omp target teams distribute parallel for map(cells)
    for (int i = 0; i < 64; i++) {
      double weights[5];
      for (int k = 0; k < 4 + count; k++)
        weights[k] = k; // private-array
      cells[i] = weights[count];
    }
  }
  WHEN("atomic-past-end") {
    char *bytes = (char *)cells;
#pragma omp target map(bytes[ : 5])
#pragma omp atomic
    ((int *)bytes)[1] += 0x01010101; // atomic-past-end
  }
  WHEN("race-beside-reduction") {
    struct { long first; int *cells; } holder = {0, cells};
#pragma omp target teams distribute parallel for reduction(+ : result) map(holder, holder.cells[ : 4]) num_teams(2)
    for (int i = 0; i < 64; i++)
      result += holder.cells[0] = i; // race-beside-reduction
  }
  WHEN("race-after-two-writers") {
#pragma omp target teams num_teams(3) thread_limit(1) map(cells, result)
    if (omp_get_team_num() < 2)
      cells[0] = 1;
    else
      result = cells[0]; // race-after-two-writers
  }
  WHEN("race-with-atomic") {
#pragma omp target teams distribute parallel for map(cells, result)
    for (int i = 0; i < 64; i++) {
#pragma omp atomic
      result++;
      cells[i] = result; // race-with-atomic
    }
  }
  WHEN("race-in-atomic-word") {
#pragma omp target teams distribute parallel for map(result)
    for (int i = 0; i < 64; i++)
      if (i == 50)
        *(char *)&result = -1; // race-in-atomic-word
      else
#pragma omp atomic
        result++;
  }
  WHEN("race-under-two-locks") {
#pragma omp target parallel num_threads(2) map(result)
    if (omp_get_thread_num() == 0)
#pragma omp critical(one)
      result += 1;
    else
#pragma omp critical(other)
      result += 2; // race-under-two-locks
  }
  WHEN("race-of-critical-teams") {
#pragma omp target teams num_teams(2) map(result)
#pragma omp parallel num_threads(2)
#pragma omp critical
    result++; // race-of-critical-teams
  }
  WHEN("uninitialized-copy") {
    int *copy = omp_target_alloc(sizeof cells, 0);
    omp_target_memcpy(copy, device, sizeof cells, 0, 0, 0, 0);
#pragma omp target is_device_ptr(copy) map(result)
    if (copy[3] > 0) // uninitialized-copy
      result = 1;
  }
  WHEN("uninitialized-tile") {
#pragma omp target teams num_teams(1) map(cells)
    {
      int tile[64];
#pragma omp parallel for
      for (int i = 0; i < 63; i++)
        tile[i] = i;
#pragma omp parallel for
      for (int i = 0; i < 64; i++)
        cells[i] = tile[i]; // uninitialized-tile
    }
  }
  WHEN("endless") {
    setbuf(stdout, NULL);
#pragma omp target map(result)
    for (printf("started\n");;)
      result = count;
  }
  WHEN("order") {
#pragma omp target teams distribute parallel for num_teams(2) num_threads(128) map(cells, result)
    for (int i = 0; i < 256; i++)
      if (i % 32 == 0) {
        int turn;
#pragma omp atomic capture
        turn = result++;
        cells[turn] = i / 32;
      }
    for (int i = 0; i < 8; i++)
      printf("%d", cells[i]);
  }
}
