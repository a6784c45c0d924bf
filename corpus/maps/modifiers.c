// `always` copies data that is already present, and a map without it does not. `close`, `present`
// and `ompx_hold` set their bits.
//@ launches: 2
int main(void) {
  int stale = 1, fresh = 1, sum = 0, near = 2;
#pragma omp target data map(ompx_hold, to : stale) map(to : fresh)
  {
    stale = fresh = 10;
#pragma omp target map(present, to : stale) map(always, to : fresh) map(from : sum)
    sum = stale + fresh;
  }
#pragma omp target map(always, close, tofrom : near)
  near *= 2;
  return sum != 11 || near != 4;
}
