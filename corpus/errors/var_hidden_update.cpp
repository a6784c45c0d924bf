// Hidden-visibility declare-target variable refreshed with target update.
//@ [15+] host-error: error: the host cannot update a declare target variable that is not externally visible
#pragma omp declare target
__attribute__((visibility("hidden"))) int gain = 1;
#pragma omp end declare target
int main() {
  int r = 0;
  gain = 6;
#pragma omp target update to(gain)
#pragma omp target map(from : r)
  r = gain;
  return r != 6;
}
