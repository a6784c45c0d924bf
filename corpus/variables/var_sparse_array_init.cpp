// Declare-target array and union whose initializers have a different IR type from the declared type.
//@ launches: 1
//@ known: reference rejects
//@ because: clang's host pass reports "the address is invalid" for this valid code
union U { char c; long l; };
#pragma omp declare target
int table[64] = {1, 2};
U u = {'a'};
#pragma omp end declare target
int main() {
  long r = 0;
  table[40] = 3; u.l = 4;
#pragma omp target update to(table, u)
#pragma omp target map(from : r)
  r = table[40] + u.l;
  return r != 7;
}
