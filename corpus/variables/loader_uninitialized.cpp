// A variable that the loader must leave alone stays `undef` on the device.
//@ launches: 1
#pragma omp declare target
int scratch [[clang::loader_uninitialized]];
#pragma omp end declare target

int main() {
  scratch = 0;
#pragma omp target
  scratch = 9;
#pragma omp target update from(scratch)
  return scratch != 9;
}

// CONTRACT-DAG: device variable scratch initializer = undef{{$}}
