// A generic kernel calls a function of another unit, which has a `parallel` region.
//@ flags: -O3
//@ unit: parallel_in_other_unit.c -DLIBRARY
//@ launches: 1
#pragma omp declare target
int fill(int *bins, int count);
#pragma omp end declare target

#ifdef LIBRARY
int fill(int *bins, int count) {
#pragma omp parallel for
  for (int i = 0; i < count; i++)
    bins[i] = i + 1;
  return 7;
}
#else
int main(void) {
  int bins[96] = {0}, code = -1;
#pragma omp target map(from : code) map(bins)
  code = fill(bins, 96);
  return code != 7 || bins[0] != 1 || bins[95] != 96;
}
#endif
//@ [14-19 gpu] known: reference miscomputes
//@ because: without LTO, the optimizer takes the kernel to have no parallel region that it cannot see
