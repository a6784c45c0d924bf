// The list forms of `declare target`. Naming a variable twice gives one entry.
//@ launches: 1
int bare = 1, listed = 2, repeated = 4, unlisted = 8;
#pragma omp declare target(bare)
#pragma omp declare target to(listed, repeated)
#pragma omp declare target to(repeated)

int main(void) {
  int sum = 0;
  bare = listed = repeated = 0;
  unlisted = 16; // An ordinary capture, so the region sees this value.
#pragma omp target map(from : sum)
  sum = bare + listed + repeated + unlisted;
  return sum != 23;
}

// CONTRACT-DAG: host entry bare size = 4{{$}}
// CONTRACT-DAG: host entry listed size = 4{{$}}
// CONTRACT-DAG: host entry repeated size = 4{{$}}
// HOST-NOT: {{entry.unlisted|entry.repeated[.]}}
// DEVICE-NOT: @unlisted
//@ [19+ nvptx64] known: run memory stale-device-copy
//@ because: the kernel reads the old value, to show that the device has a copy of its own
