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
