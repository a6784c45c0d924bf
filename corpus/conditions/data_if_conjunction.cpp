// Target data with a short-circuit expression in its if clause.
//@ launches: 1
int main(int argc, char **) {
  int r = 1;
  bool small = argc < 9, some = argc > 0;
#pragma omp target data if(small && some) map(tofrom : r)
  {
#pragma omp target map(tofrom : r)
    r += 1;
  }
  return r != 2;
}
