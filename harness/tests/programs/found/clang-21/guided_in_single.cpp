// Generated from seed 100002 of the profile parallel. Cause: for, guided schedule, nested parallel, parallel, schedule, separate parallel, separate worksharing, single.
int main() {
#pragma omp target
  {
#pragma omp parallel
    {
#pragma omp single
      {
#pragma omp parallel
        {
#pragma omp for schedule(guided)
          for (int i77 = 0; i77 < 4; i77 += 1) {}
        }
      }
    }
  }
}
//@ devices: nvptx64
//@ launches: 1
