// Sound uses of mappings and tasks, each of which a simpler check would report.
#include <atomic>
#include <cassert>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <mutex>
#include <omp.h>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>
#include <vector>

constexpr int N = 3000;

#pragma omp begin declare target
int table[4] = {1, 2, 3, 4};
int *cursor = table;
#pragma omp end declare target

static void add(int *values, int n, int amount) {
#pragma omp target teams distribute parallel for
  for (int i = 0; i < n; i++)
    values[i] += amount;
}

static void each_side_keeps_to_its_own_members() {
  struct Particle {
    float mass, position;
  };
  static Particle all[N];
  float sum = 0;
#pragma omp target data map(to : all)
  for (int round = 1; round <= 2; round++) {
#pragma omp target teams distribute parallel for
    for (int i = 0; i < N; i++)
      all[i].position += 1;
    for (int i = 0; i < N; i++)
      all[i].mass = round;
#pragma omp simd reduction(+ : sum)
    for (int i = 0; i < N; i++)
      sum += all[i].mass;
  }
  assert(sum == 3 * N);
}

static void both_sides_compute_the_same_or_use_it_as_scratch(int *a) {
  int got;
#pragma omp target data map(to : a[0 : N])
  {
    for (int i = 0; i < N; i++)
      a[i] += 2;
    add(a, N, 2);
#pragma omp target update to(a[0 : N])
    add(a, N, 1);
    for (int i = 0; i < N; i++)
      a[i] = -1;
    assert(a[N / 2] == -1);
#pragma omp target map(from : got)
    {
      for (int i = 0; i < N; i++)
        a[i] = i;
      got = 0;
      for (int i = N - 1; i >= 0; i--)
        got += a[i] == i;
    }
    for (int i = 0; i < N; i++)
      a[i] = i;
    add(a, N, 1);
    // A library gives the host the value that it has already.
    fread(a, sizeof *a, 1, fopen("/dev/zero", "r"));
    assert(a[0] == 0);
    // Another changes only one byte of a value.
    a[1] = 256;
#pragma omp target
    a[1] = 0;
    sscanf("257", "%d", &a[1]);
    assert(a[1] == 257);
  }
  assert(got == N);
}

static void pointers_differ_between_the_sides() {
  struct List {
    int *cells, *last;
    char flag;
    long wide;
  } list = {new int[4](), nullptr, 0, 0}, copy;
#pragma omp target data map(to : list, list.cells[0 : 4])
  {
#pragma omp target
    list.last = list.cells + cursor[1];
    copy = list;
  }
  // Its padding comes back unwritten.
#pragma omp target map(from : list)
  list.cells = list.last = nullptr, list.flag = 1, list.wide = 2;
  std::vector<List> copies(2, list);
  assert(copies[1].flag == 1 && !copy.last);
  delete[] copy.cells;
}

[[gnu::noinline]] static int scratch_on_the_stack(int seed) {
  int scratch[64], got;
  for (int i = 0; i < 64; i++)
    scratch[i] = seed;
  assert(scratch[seed] == seed);
#pragma omp target map(to : scratch) map(from : got)
  got = ++scratch[seed];
  return got;
}

static void regions_use_the_hosts_scalars_as_their_own(int *a) {
  int i = 0, twice = 0, limit = 3;
  for (int round = 0; round < 2; round++) {
#pragma omp target map(a[0 : 3])
    for (i = 0; i < limit; i++) {
      int copy = limit;
      twice = 2 * copy++;
      a[i] = twice + copy;
    }
  }
  for (i = 0; i < limit; i++)
    assert(a[i] == 10);
}

static void dependences_order_tasks(int *a, int *b) {
  memset(a, 0, N * sizeof *a);
#pragma omp target enter data map(to : a[0 : N]) map(alloc : b[0 : N]) nowait depend(out : a[0], b[0])
  for (int half = 0; half < 2; half++)
#pragma omp target teams distribute parallel for nowait depend(in : a[0]) depend(inoutset : b[0])
    for (int i = half * N / 2; i < (half + 1) * N / 2; i++)
      b[i] = a[0] + 1;
  for (int round = 0; round < 2; round++)
#pragma omp target nowait depend(mutexinoutset : a[0]) depend(in : b[0])
    a[1] += b[N - 1];
#pragma omp target update from(a[0 : N]) nowait depend(inout : a[0])
#pragma omp taskwait depend(in : a[0])
  assert(a[1] == 2);
#pragma omp taskgroup
  {
#pragma omp target nowait
    a[1]++;
  }
#pragma omp target nowait depend(out : b[0])
  a[1]++;
#pragma omp target exit data map(from : a[0 : N]) map(release : b[0 : N]) depend(inout : omp_all_memory)
  assert(a[1] == 4);
#pragma omp taskwait
}

static void regions_share_what_they_only_read_or_update_atomically() {
  int input[8] = {5}, halves[2] = {0}, count = 0;
  for (int half = 0; half < 2; half++) {
#pragma omp target nowait map(count)
    {
      halves[half] = input[0];
#pragma omp atomic
      count++;
    }
  }
  assert(input[0] == 5);
#pragma omp taskwait
  assert(halves[0] + halves[1] + count == 12);
}

static void threads_take_turns(int *a) {
  std::mutex mutex;
  std::atomic<int> turn = 0;
  memset(a, 0, N * sizeof *a);
#pragma omp parallel num_threads(3)
#pragma omp target data map(a[0 : N])
  {
    int own = omp_get_thread_num();
    add(a + 10 * own, 10, 1);
#pragma omp barrier
#pragma omp critical
    add(a, N, 1);
#pragma omp barrier
    {
      std::lock_guard guard(mutex);
      add(a, N, 1);
    }
#pragma omp barrier
    while (turn != own)
      usleep(10000);
    add(a, N, 1);
    turn++;
#pragma omp barrier
#pragma omp for ordered
    for (int i = 0; i < 3; i++)
#pragma omp ordered
      add(a, N, 1);
  }
  assert(a[0] == 13 && a[N - 1] == 12);
}

static void the_programs_own_threads_are_joined(int *a) {
#pragma omp target data map(a[0 : N])
  for (int round = 0; round < 2; round++)
    std::thread(add, a, N, 1).join();
}

static void tasks_have_variables_of_their_own() {
  std::atomic<int> sum = 0;
#pragma omp parallel num_threads(2)
#pragma omp single
  for (int i = 0; i < 20; i++) {
    int seed[2] = {i};
#pragma omp task firstprivate(seed) shared(sum)
    {
      int *block = new int[4]();
#pragma omp target map(seed, block[0 : 4])
      block[0] = ++seed[0];
      sum += block[0] + scratch_on_the_stack(1);
      delete[] block;
      block = (int *)omp_alloc(sizeof *block, omp_default_mem_alloc);
#pragma omp target map(from : block[0 : 1])
      block[0] = 1;
      sum += block[0]--;
      omp_free(block, omp_default_mem_alloc);
    }
  }
  assert(sum == 270);
}

static void the_program_manages_device_memory(int *a) {
  int gpu = omp_get_default_device(), host = omp_get_initial_device(), got = 0;
  int *buffer = (int *)omp_target_alloc(N * sizeof *a, gpu);
  omp_target_associate_ptr(a, buffer, N * sizeof *a, 0, gpu);
  a[0] = 1;
  omp_target_memcpy(buffer, a, N * sizeof *a, 0, 0, gpu, host);
  add(a, N, 1);
  omp_target_memcpy_async(&got, buffer, sizeof got, 0, 0, host, gpu, 0, nullptr);
#pragma omp taskwait
#pragma omp target update from(a[0 : N])
  assert(a[0] == 2 && got == 2);
  if (fork() == 0)
    _exit(a[0] != 2);
  wait(&got);
  assert(got == 0);
  omp_target_disassociate_ptr(a, gpu);
  omp_target_free(buffer, gpu);
}

int main() {
  std::vector<int> a(N + 1), b(N);
  each_side_keeps_to_its_own_members();
  both_sides_compute_the_same_or_use_it_as_scratch(&a[1]);
  pointers_differ_between_the_sides();
  assert(scratch_on_the_stack(1) + scratch_on_the_stack(1) == 4);
  regions_use_the_hosts_scalars_as_their_own(a.data());
  regions_share_what_they_only_read_or_update_atomically();
  threads_take_turns(a.data());
  tasks_have_variables_of_their_own();
  the_program_manages_device_memory(a.data());
  dependences_order_tasks(a.data(), b.data());
  // It comes last, since libomp ends its helper threads with any thread of the program's.
  the_programs_own_threads_are_joined(a.data());
  puts("done");
}
