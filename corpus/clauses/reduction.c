// On a combined construct, a reduction variable is mapped both ways without a clause.
//@ launches: 2
int main(void) {
  int sum = 5, largest = 0;
#pragma omp target teams distribute parallel for reduction(+ : sum) reduction(max : largest)
  for (int i = 0; i < 10; i++) {
    sum += i;
    largest = i > largest ? i : largest;
  }
  int bins[2] = {0, 0};
#pragma omp target parallel for reduction(+ : bins[0:2])
  for (int i = 0; i < 7; i++)
    bins[i % 2]++;
  return sum != 50 || largest != 9 || bins[0] != 4 || bins[1] != 3;
}

// CONTRACT-DAG: host launch __omp_offloading_D_F_main_l5 map-types = to+from+param+implicit, to+from+param+implicit{{$}}
