// Parallel regions reach the private copy of a variable through a reference, and through a pointer.
//@ only: 22
//@ launches: 3
void spread(int &last) {
#pragma omp distribute parallel for lastprivate(last)
  for (int i = 0; i < 4; i++)
    last = i + 10;
}

int main() {
  int orphaned = 0, combined = 0, &reference = combined, first = 5, seen = 0;
#pragma omp target teams map(orphaned)
  spread(orphaned);
#pragma omp target teams distribute parallel for lastprivate(reference) map(reference)
  for (int i = 0; i < 200; i++)
    reference = i + 20;
#pragma omp target map(first, seen)
#pragma omp teams num_teams(1) firstprivate(first)
  {
    int *pointer = &first;
#pragma omp parallel
#pragma omp masked
    seen = *pointer;
  }
  return orphaned != 13 || combined != 219 || seen != 5;
}
//@ [gpu] known: reference faults foreign-stack
//@ because: clang leaves the private copies on the main thread's stack
//@ [gpu] known: device kernel *_main_l14 shared-memory
//@ [gpu] known: device kernel *_main_l17 shared-memory
//@ because: offemit moves the private copies off the stack, where clang moves what refers to them
