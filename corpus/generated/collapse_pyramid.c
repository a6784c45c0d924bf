// A descending loop starts from a variable whose own bound depends on another.
//@ only: 22
//@ launches: 1
int main(void) {
  int count = 0;
#pragma omp target teams distribute collapse(3) reduction(+ : count)
  for (unsigned i = 0; i < 4; i++)
    for (unsigned j = 1; j < i + 2; j++)
      for (unsigned k = j + 2; k > 1; k--)
        count++;
  return count != 30;
}
//@ known: reference miscomputes
//@ because: clang runs iterations that are outside the nest
//@ known: host launch *_main_l6 trip-count
//@ known: device kernel *_main_l6 calls
//@ because: offemit shares out only the outer loop
