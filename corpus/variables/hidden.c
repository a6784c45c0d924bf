// The runtime finds a variable by name, so the device must not hide it, whatever its attribute says.
// The host does hide it, and so has no record for it.
//@ launches: 1
//@ [13-16] known: device variable secret visibility
//@ because: clang hides the variable on the device, where the runtime then cannot find it
#pragma omp declare target
__attribute__((visibility("hidden"))) int secret = 5;
#pragma omp end declare target

int main(void) {
  int r = 0;
#pragma omp target map(from : r)
  r = secret;
  return r != 5;
}

// [15+] HOST-NOT: entry.secret
// CONTRACT-DAG: host row secret operands = 1, "secret", 0{{$}}
// [18+|offemit] CONTRACT-DAG: device variable secret visibility = protected
// Through 16 the runtime pairs the two tables by position, so the device must have none either.
// [15-16] DEVICE-NOT: entry.secret
