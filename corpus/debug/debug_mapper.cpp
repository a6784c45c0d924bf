// User-defined mapper compiled with debug info (-g).
//@ launches: 1
//@ flags: -g
struct Span { int n; int *p; };
#pragma omp declare mapper(Span s) map(s, s.p[0:s.n])
struct Pair { Span a; };
#pragma omp declare mapper(Pair q) map(q.a)
int main() {
  int buf[2] = {1, 2};
  Pair q{{2, buf}};
#pragma omp target map(tofrom : q)
  q.a.p[1] = 6;
  return buf[1] != 6;
}
//@ known: host * mapper-1-counted
//@ because: the runtime counts no references for the first component of clang's mappers
