// A region prints, in order with the host.
//@ launches: 1
int printf(const char *, ...);

int main(void) {
  int printed = 0;
  printf("before\n");
#pragma omp target map(from : printed)
  printed = printf("inside %d %.1f\n", 42, 0.5) > 0;
  printf("after\n");
  return !printed;
}

// OUTPUT:      before
// OUTPUT-NEXT: inside 42 0.5
// OUTPUT-NEXT: after
