// Scalars travel by value in a pointer-width integer, and changes to them do not come back.
//@ launches: 1
int main(void) {
  char c = 1;
  short s = -2;
  int i = 30;
  long long l = 1LL << 40;
  float f = 0.5f;
  double d = 0.25;
  _Bool b = 1;
  double sum = 0;
#pragma omp target map(from : sum)
  {
    sum = c + s + i + (double)l + f + d + b;
    i = 0;
  }
  return sum != (1LL << 40) + 30.75 || i != 30;
}

// CONTRACT-DAG: host fallback __omp_offloading_D_F_main_l12 parameters = ptr, i64, i64, i64, i64, i64, i64, i64{{$}}
// CONTRACT-DAG: host launch __omp_offloading_D_F_main_l12 map-types = from+param{{(, param\+literal\+implicit){7}()}}{{$}}
// CONTRACT-DAG: host launch __omp_offloading_D_F_main_l12 sizes = 8, 1, 2, 4, 8, 4, 8, 1{{$}}
// [15-16] CONTRACT-DAG: device kernel __omp_offloading_D_F_main_l12 parameters = ptr, i64, i64, i64, i64, i64, i64, i64{{$}}
// [18-22] CONTRACT-DAG: device kernel __omp_offloading_D_F_main_l12 parameters = ptr, ptr, i64, i64, i64, i64, i64, i64, i64{{$}}
