// A member's default mapper applies when the struct around it is mapped, or an array of those.
//@ only: 22
//@ launches: 2
struct Span { int n; int *p; };
#pragma omp declare mapper(struct Span s) map(s, s.p[0:s.n])
struct Tagged { int tag; struct Span span; };

int main(void) {
  int a[2] = {1, 2}, b[1] = {3};
  struct Tagged one = {7, {2, a}}, many[2] = {{1, {2, a}}, {2, {1, b}}};
#pragma omp target map(one)
  one.span.p[1] += one.tag;
#pragma omp target map(many)
  many[1].span.p[0] += many[0].span.p[1];
  return a[1] != 9 || b[0] != 12;
}
//@ [22] known: host * mapper-1-counted
//@ because: the runtime counts no references for the first component of clang's mappers
