// The last iteration of a triangular nest is not in the corner of the rectangle around it.
//@ only: 22
//@ launches: 1
int main(void) {
  int last = 0;
#pragma omp target parallel for num_threads(4) collapse(2) lastprivate(last) map(last)
  for (int i = 0; i < 4; i++)
    for (int j = i + 1; j < 4; j++)
      last = 10 * i + j;
  return last != 23;
}
//@ known: reference miscomputes
//@ because: clang runs over a rectangle, and takes the value from the thread that has its last cell
//@ known: device kernel *_main_l6 calls
//@ because: offemit shares out only the outer loop
