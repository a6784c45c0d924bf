// The code lies in the base variants (C2, D2), but the key names the complete ones (C1, D1).
//@ launches: 2
int trail = 0;

struct Scope {
  Scope() {
#pragma omp target map(tofrom : trail)
    trail += 1;
  }
  ~Scope() {
#pragma omp target map(tofrom : trail)
    trail *= 7;
  }
};

int main() {
  { Scope scope; }
  return trail != 7;
}

// CONTRACT-DAG: device kernel __omp_offloading_D_F__ZN5ScopeC1Ev_l7 linkage
// CONTRACT-DAG: device kernel __omp_offloading_D_F__ZN5ScopeD1Ev_l11 linkage
// HOST-NOT: _ZN5Scope{{[CD]}}2Ev_l
