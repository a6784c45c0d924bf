// With no region and no variable there is no metadata, not even the named node.
int sum(int n) {
  int total = 0;
#pragma omp parallel for reduction(+ : total)
  for (int i = 0; i < n; i++)
    total += i;
  return total;
}

// HOST-NOT: {{omp_offload.info|offloading.entry|__tgt_target}}
// DEVICE-NOT: {{omp_offload.info|define}}
