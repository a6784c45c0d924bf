// The maps are evaluated only if the condition holds, so they may read through its null pointer.
//@ launches: 1
struct Bounds { int n; };

static void fill(int *d, struct Bounds *b) {
#pragma omp target map(d[0:b->n]) if(b)
  d[0] += 1;
}

int main(void) {
  int d[2] = {0, 0};
  struct Bounds two = {2};
  fill(d, 0);
  fill(d, &two);
  return d[0] != 2;
}

// CONTRACT-DAG: host launch __omp_offloading_D_F_fill_l6 sizes = dynamic
