// Regions under if(0), if constexpr(false), an if(0) clause and after return, each on its own line.
//@ launches: 0
int main() {
  int r = 0;
  if (0) {
#pragma omp target map(tofrom : r)
    r += 1;
  }
  if constexpr (false) {
#pragma omp target map(tofrom : r)
    r += 2;
  }
#pragma omp target if(0) map(tofrom : r)
  r += 4;
  return r != 4;
#pragma omp target map(tofrom : r)
  r += 8;
}

// CONTRACT-NOT: {{entry|launch|kernel| row }}
