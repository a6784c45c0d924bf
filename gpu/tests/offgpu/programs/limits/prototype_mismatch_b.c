// The link fails. See prototype_mismatch_a.c.
#pragma omp declare target
int twice(int x) { return 2 * x; }
#pragma omp end declare target
