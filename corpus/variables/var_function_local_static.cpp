// Function-local static inside a declare-target function.
//@ launches: 1
#pragma omp declare target
int next() { static int n = 10; return ++n; }
#pragma omp end declare target
int main() {
  int r = 0;
#pragma omp target map(from : r)
  { next(); r = next(); }
  return r != 12;
}

// HOST-NOT: {{(entry.|!")_ZZ4nextvE1n}}
// CONTRACT-DAG: device variable _ZZ4nextvE1n initializer = 10{{$}}
