// Each variable that a declare-target block defines has a row, a record and a device copy.
//@ launches: 1
//@ tags: valgrind
#pragma omp declare target
int counter = 3;
double weights[4] = {0.5, 1.5, 2.5, 3.5};
long zeroed;
#pragma omp end declare target

int main(void) {
  counter = 100; // The device keeps its own value.
#pragma omp target
  zeroed += counter + 2 * weights[3];
#pragma omp target update from(zeroed)
  return zeroed != 10;
}

// HOST-DAG: !omp_offload.info = !{i32 1, !"counter", i32 0, i32 N}
// CONTRACT-DAG: host entry counter size = 4{{$}}
// CONTRACT-DAG: host entry counter flags = 0{{$}}
// CONTRACT-DAG: host entry counter address = @counter
// CONTRACT-DAG: host entry weights size = 32{{$}}
// CONTRACT-DAG: host entry zeroed size = 8{{$}}
// CONTRACT-DAG: device variable counter initializer = 3{{$}}
// [14+] CONTRACT-DAG: device variable counter visibility = protected
// [cpu] CONTRACT-DAG: device entry weights size = 32{{$}}
// [gpu] DEVICE-NOT: offloading.entry
//@ [19+ nvptx64] known: run memory stale-device-copy
//@ because: the kernel reads the old value, to show that the device has a copy of its own
