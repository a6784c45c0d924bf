// The host computes a distributed loop's iterations, through calls and collapsed loops too.
//@ launches: 2
#pragma omp declare target
struct Range { int n; int size() const { return n; } };
#pragma omp end declare target

int main() {
  Range range{5};
  int sum = 0;
#pragma omp target teams distribute reduction(+ : sum)
  for (int i = 0; i < range.size(); i += 2)
    sum += i;
#pragma omp target teams distribute collapse(2) reduction(+ : sum)
  for (int i = 0; i < 4; i++)
    for (int j = 0; j < 3; j++)
      sum += 10;
  return sum != 126;
}

// CONTRACT-DAG: host launch __omp_offloading_D_F_main_l10 trip-count = dynamic
// CONTRACT-DAG: host launch __omp_offloading_D_F_main_l13 trip-count = 12
