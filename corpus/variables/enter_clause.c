// OpenMP 5.2's `enter` is recorded as `to` is, with flags 0.
//@ flags: -fopenmp-version=52
//@ launches: 1
//@ only: 16+
int level = 2;
#pragma omp declare target enter(level)

int main(void) {
#pragma omp target
  level *= 3;
#pragma omp target update from(level)
  return level != 6;
}

// CONTRACT-DAG: host entry level flags = 0{{$}}
// CONTRACT-DAG: host row level operands = 1, "level", 0{{$}}
