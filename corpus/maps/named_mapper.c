// A named mapper applies only where it is asked for, and to each element of an array.
//@ launches: 2
struct Span { int n; int *p; };
#pragma omp declare mapper(deep : struct Span s) map(s, s.p[0:s.n])

int main(void) {
  int a[2] = {1, 2}, b[1] = {3};
  struct Span spans[2] = {{2, a}, {1, b}}, shallow = {7, 0};
#pragma omp target map(mapper(deep), tofrom : spans[0:2])
  spans[0].p[1] += spans[1].p[0];
#pragma omp target map(tofrom : shallow)
  shallow.n++;
  return a[1] != 5 || spans[0].p != a || shallow.n != 8;
}

// CONTRACT-DAG: host launch __omp_offloading_D_F_main_l9 mappers = yes
//@ known: host * mapper-1-counted
//@ because: the runtime counts no references for the first component of clang's mappers
