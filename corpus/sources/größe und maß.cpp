// Identifiers and a path that are not ASCII, and a comment in Latin-1: d�j� vu.
//@ launches: 1
#pragma omp declare target
int größe = 6;
#pragma omp end declare target

extern "C" int zähle(int maß) {
#pragma omp target map(tofrom : maß)
  maß += größe;
  return maß;
}

int main() { return zähle(1) != 7; }
// PTX cannot spell these names.
//@ devices: x86_64 amdgcn
