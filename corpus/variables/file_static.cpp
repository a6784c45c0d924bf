// Static and const variables stay internal: they have a row but no record.
//@ launches: 1
#pragma omp declare target
static int calls = 10;
const int primes[3] = {2, 3, 5};
int next(int i) { return ++calls + primes[i]; }
#pragma omp end declare target

int main() {
  int r = 0;
#pragma omp target map(from : r)
  r = next(2);
  return r != 16 || calls != 10;
}
