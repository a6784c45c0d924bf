// Release 16 folds a constexpr call in the condition of `target data`; 22 calls it at run time.
//@ launches: 1
constexpr bool wanted() { return false; }

int main() {
  int r = 1;
#pragma omp target data if(wanted()) map(to : r)
#pragma omp target map(r)
  r++;
  return r != 2;
}
