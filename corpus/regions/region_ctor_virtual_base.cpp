// Target region in the constructor of a plain class with a virtual base, emitted once per constructor variant.
//@ launches: 1
//@ known: reference miscomputes
//@ known: device kernel *MidC1Ev_l*_1 presence
//@ [cpu] known: device entry *MidC1Ev_l*_1 presence
//@ because: clang's host registers the region once per constructor variant and its device emits one kernel, so the image fails to load
struct Root { int v = 0; };
struct Mid : virtual Root { Mid(); };
Mid::Mid() {
  int r = 0;
#pragma omp target map(from : r)
  r = 4;
  v = r;
}
int main() { Mid m; return m.v != 4; }

//@ [clang 13-15] audit: missing-entry
//@ [clang 16+] audit: entry-symbol
