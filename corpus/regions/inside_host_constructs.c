// A region in `parallel` or `task` is named after the user's function, not the outlined one.
//@ launches: 2
int main(void) {
  int a = 0, b = 0;
#pragma omp parallel num_threads(2)
#pragma omp single
  {
#pragma omp target map(from : a)
    a = 3;
#pragma omp task shared(b)
#pragma omp target map(from : b)
    b = 4;
  }
  return a != 3 || b != 4;
}

// CONTRACT-DAG: host launch __omp_offloading_D_F_main_l8 map-types = from+param{{$}}
// CONTRACT-DAG: host launch __omp_offloading_D_F_main_l11 map-types = from+param{{$}}
