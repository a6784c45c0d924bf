// An array of 4-byte elements need not be aligned to 8 bytes.
//@ only: 22
//@ launches: 1
int main(void) {
  int count = 0, sums[2] = {2, 3};
#pragma omp target map(count)
#pragma omp parallel num_threads(4) reduction(+ : count, sums)
  {
    count += 1;
    sums[1] += 1;
  }
  return sums[1] != 3 + count;
}
//@ [gpu] known: reference faults misaligned
//@ because: clang shuffles the array in pieces of 8 bytes, whatever its alignment
