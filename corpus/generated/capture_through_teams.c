// The workers of a generic kernel read a variable that is firstprivate to the region.
//@ only: 22
//@ launches: 1
int main(int argc, char **argv) {
  int seen = 0;
#pragma omp target map(seen)
#pragma omp teams num_teams(1)
  {
    seen = 1;
#pragma omp parallel
#pragma omp single
    seen += argc;
  }
  return seen != 2;
}
