// The last iteration of a triangular nest is not in the corner of the rectangle around it.
//@ only: 22
//@ launches: 1
int main(void) {
  int last = 0;
#pragma omp target parallel for num_threads(4) collapse(2) lastprivate(last)
  for (int i = 0; i < 4; i++)
    for (int j = i; j < 4; j++)
      last = 10 * i + j;
  return last != 33;
}
//@ known: reference miscomputes
//@ known: candidate miscomputes
//@ because: the front end, which offemit shares, runs over a rectangle, and takes the value from the thread that has its last cell
