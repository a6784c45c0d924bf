// A constexpr call and a template argument are constant conditions, as a literal is.
//@ launches: 2
constexpr bool off() { return false; }
constexpr bool on() { return true; }

int disabled(int v) {
#pragma omp target if(off()) map(tofrom : v)
  v += 1;
  return v;
}

int enabled(int v) {
#pragma omp target if(on()) map(tofrom : v)
  v += 2;
  return v;
}

template <bool Offload> int chosen(int v) {
#pragma omp target if(Offload) map(tofrom : v)
  v *= 2;
  return v;
}

int main() { return chosen<true>(chosen<false>(enabled(disabled(0)))) != 12; }
