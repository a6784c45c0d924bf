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

// CONTRACT-DAG: device kernel __omp_offloading_D_F__Z7enabledi_l13 linkage
// CONTRACT-DAG: device kernel __omp_offloading_D_F__Z6chosenILb1EEii_l19 linkage
// DEVICE-NOT: {{_Z8disabledi|_Z6chosenILb0EEii}}
