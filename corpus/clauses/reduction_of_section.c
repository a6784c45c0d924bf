// A reduction over a section whose length is known only at run time.
//@ only: 22
//@ devices: amdgcn
//@ [clang] audit: reduction-size
void count(int *bins, int used) {
#pragma omp target teams distribute parallel for reduction(+ : bins[0:used])
  for (int i = 0; i < 30; i++)
    bins[i % used] += 1;
}
//@ known: device kernel * calls
//@ known: device kernel * reductions
//@ because: clang sends one element between threads, and offemit adds each copy in a critical region
