// An atomic update of a variable that only one thread has.
//@ only: 22
//@ launches: 1
int main(void) {
  int result = 0;
#pragma omp target map(result)
  {
    int count = 2;
    double factor = 2;
#pragma omp atomic
    count += 3;
#pragma omp atomic
    factor *= 4;
    result = count + factor;
  }
  return result != 13;
}
//@ [gpu] known: reference faults wrong-space
//@ because: the variables stay on the stack, which an atomic instruction cannot reach
