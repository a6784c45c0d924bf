// Members are mapped inside one slot that spans them, each with its own type.
//@ launches: 2
struct Inner { int x, y; };
struct Outer { int a; double skipped; int b; struct Inner inner; int row[4]; };

int main(void) {
  struct Outer s = {1, 0.5, 2, {3, 4}, {5, 6, 7, 8}};
#pragma omp target map(to : s.a) map(from : s.b)
  {
    s.b = s.a + 10;
    s.a = 0;
  }
#pragma omp target map(s.inner.y, s.row[1:2])
  s.row[2] += s.inner.y++;
  return s.a != 1 || s.b != 11 || s.inner.y != 5 || s.row[2] != 11;
}

// CONTRACT-DAG: host launch __omp_offloading_D_F_main_l8 map-types = param, to+member-of-1, from+member-of-1{{$}}
// CONTRACT-DAG: host launch __omp_offloading_D_F_main_l8 sizes = 20, 4, 4{{$}}
//@ [clang 16] audit: member-bounds
//@ [16] known: host launch __omp_offloading_D_F_main_l13 sizes
//@ [16] known: reference miscomputes
//@ because: clang ends the struct's slot after the section's first element, so the second lies outside it
