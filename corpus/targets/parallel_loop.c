// A combined loop with a reduction, on the other targets.
//@ devices: amdgcn nvptx ppc64le
int dot(int n, int *a, int *b) {
  int sum = 0;
#pragma omp target teams distribute parallel for num_teams(7) thread_limit(33) \
    map(to : a[0:n], b[0:n]) reduction(+ : sum)
  for (int i = 0; i < n; i++)
    sum += a[i] * b[i];
  return sum;
}

// CONTRACT-DAG: host launch __omp_offloading_D_F_dot_l5 teams = 7{{$}}
// CONTRACT-DAG: host launch __omp_offloading_D_F_dot_l5 threads = 33{{$}}
// [gpu] DEVICE-NOT: call {{.*}}@__kmpc_fork_
