// What a region calls is device code without a directive, through any depth. Nothing else is.
//@ launches: 1
int leaf(int v) { return v + 1; }
template <class T> T doubled(T v) { return 2 * leaf(v); }
int factorial(int n) { return n < 2 ? 1 : n * factorial(n - 1); }
int host_only(int v) { return v - 1; }

struct Tally {
  int &out;
  ~Tally() { out += 100; }
};

int main() {
  int r = 0;
#pragma omp target map(from : r)
  {
    Tally tally{r};
    r = doubled(factorial(3));
  }
  return host_only(r) != 113;
}

// CONTRACT-DAG: device kernel __omp_offloading_D_F_main_l15 reaches = {{.*}}_Z4leafi, _Z7doubledIiET_S0_, _Z9factoriali, _ZN5TallyD
// DEVICE-NOT: host_only
