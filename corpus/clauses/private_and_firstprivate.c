// Private copies, with and without the host's value, never come back.
//@ launches: 1
struct Pair { int a, b; };

int main(void) {
  int scalar = 1, row[3] = {0, 0, 20}, scratch = 7, sum = 0;
  struct Pair pair = {0, 300};
  int *pointer = 0;
#pragma omp target firstprivate(scalar, row, pair, pointer) private(scratch) map(from : sum)
  {
    scratch = 4000;
    sum = scalar + row[2] + pair.b + scratch + (pointer != 0);
    scalar = row[2] = pair.b = 0;
  }
  return sum != 4321 || scalar != 1 || row[2] != 20 || pair.b != 300 || scratch != 7;
}

// CONTRACT-DAG: host launch __omp_offloading_D_F_main_l9 map-types = from+param, param+literal, to+param+private, to+param+private,
