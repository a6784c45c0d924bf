// A conditional data operation splits its block, which a later `||` has as a predecessor.
//@ launches: 1
int main(int argc, char **argv) {
  int r = 1;
#pragma omp target map(r)
  r++;
#pragma omp target update if(argc > 5) from(r)
  return !argv || r != 2;
}
