// The reference is bound to a shared variable, so an orphaned loop may reduce into it.
//@ only: 22
void add(int &sum) {
#pragma omp for reduction(+ : sum)
  for (int i = 0; i < 4; i++)
    sum += i;
}

int main() {
  int sum = 2;
#pragma omp target parallel map(sum)
  add(sum);
  return sum != 8;
}
//@ known: reference rejects
//@ because: clang takes a parameter for private even if it is a reference
