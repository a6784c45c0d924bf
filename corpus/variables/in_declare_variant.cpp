// A variable inside `begin declare variant` keeps its name, and exists only if the context matches.
//@ launches: 1
#pragma omp declare target
#pragma omp begin declare variant match(implementation = {vendor(llvm)})
int matched = 5;
#pragma omp end declare variant
#pragma omp begin declare variant match(device = {kind(fpga)})
int unmatched = 6;
#pragma omp end declare variant
#pragma omp begin declare variant match(device = {kind(nohost)})
int device_only = 7;
#pragma omp end declare variant
#pragma omp end declare target

int main() {
  int r = 0;
  matched = 0;
#pragma omp target map(from : r)
  r = matched;
  return r != 5;
}

// CONTRACT-DAG: host entry matched size = 4{{$}}
// CONTRACT-DAG: device variable matched initializer = 5{{$}}
// CONTRACT-DAG: device variable device_only initializer = 7{{$}}
// HOST-NOT: {{unmatched|device_only}}
//@ [19+ nvptx64] known: run memory stale-device-copy
//@ because: the kernel reads the old value, to show that the device has a copy of its own
