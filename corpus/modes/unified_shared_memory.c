// Under unified shared memory a `to` variable is reached through a reference pointer, as a `link`
// variable is, and the device has no copy.
//@ launches: 1
//@ tags: valgrind
#pragma omp requires unified_shared_memory
int entered = 1, linked = 2;
#pragma omp declare target to(entered)
#pragma omp declare target link(linked)

int main(void) {
  entered = 10;
  linked = 20;
#pragma omp target
  entered += linked;
  return entered != 30;
}
