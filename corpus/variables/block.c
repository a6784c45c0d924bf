// Each variable that a declare-target block defines has a row, a record and a device copy.
//@ launches: 1
//@ tags: valgrind
#pragma omp declare target
int counter = 3;
double weights[4] = {0.5, 1.5, 2.5, 3.5};
long zeroed;
#pragma omp end declare target

int main(void) {
  counter = 100; // The device keeps its own value.
#pragma omp target
  zeroed += counter + 2 * weights[3];
#pragma omp target update from(zeroed)
  return zeroed != 10;
}
