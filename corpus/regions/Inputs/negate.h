// A region whose key has this header's ids.
static inline int negate(int v) {
#pragma omp target map(tofrom : v)
  v = -v;
  return v;
}
