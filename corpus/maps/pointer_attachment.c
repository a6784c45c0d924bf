// A pointer member is attached to its mapped section, and keeps its host value afterwards.
//@ launches: 2
//@ tags: valgrind
struct Vector { int n; int *data; };

int main(void) {
  int buffer[2] = {1, 2};
  struct Vector v = {2, buffer}, *p = &v;
#pragma omp target map(v.n, v.data[0:2])
  v.data[1] += v.n;
#pragma omp target map(to : p[0:1]) map(p->data[0:p->n])
  p->data[0] += p->n;
  return buffer[0] != 3 || buffer[1] != 4 || v.data != buffer;
}
