// Regions are numbered as they are met, while their rows are sorted by parent name and line.
// A parent's name may start or end with an underscore.
//@ launches: 4
//@ tags: valgrind
int zulu_(int v) {
#pragma omp target map(tofrom : v)
  v += 1;
#pragma omp target map(tofrom : v)
  v *= 3;
  return v;
}

int _alpha(int v) {
#pragma omp target map(tofrom : v)
  v += 10;
  return v;
}

int mike_l7(int v) {
#pragma omp target map(tofrom : v)
  v *= 2;
  return v;
}

int main(void) { return mike_l7(_alpha(zulu_(1))) != 32; }
