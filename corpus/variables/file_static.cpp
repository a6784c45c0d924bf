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

// [15+] HOST-NOT: entry._ZL
// CONTRACT-DAG: host row _ZL5calls operands = 1, "_ZL5calls", 0{{$}}
// CONTRACT-DAG: device variable _ZL5calls linkage = internal
// CONTRACT-DAG: device variable _ZL5calls kept = yes
// CONTRACT-DAG: device variable _ZL6primes constant = yes
