// An array may have the name that the front end gives to its bound.
//@ launches: 1
int main(int n, char **argv) {
  int vla[n + 1], vla2[n + 2];
  vla[1] = 3;
  vla2[2] = 4;
#pragma omp target map(vla)
  vla[1] += vla2[2];
  return vla[1] != 7;
}
