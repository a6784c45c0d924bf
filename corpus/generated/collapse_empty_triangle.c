// A triangular nest with no iteration at all.
//@ only: 22
//@ launches: 1
unsigned alarm(unsigned seconds);

int main(void) {
  int count = 0;
  // The fault is a hang.
  alarm(1);
#pragma omp target parallel for collapse(2) reduction(+ : count)
  for (int i = 1; i < 5; i++)
    for (int j = i + 3; j < 3; j++)
      count++;
  return count != 0;
}
//@ known: reference miscomputes
//@ because: clang computes a negative number of iterations and takes it for a large one
//@ known: device kernel *_main_l10 calls
//@ because: offemit shares out only the outer loop
