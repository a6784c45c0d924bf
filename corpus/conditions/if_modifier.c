// On a combined construct, only an `if` that applies to `target` decides about the entry.
//@ launches: 1
int on_device(int v) {
#pragma omp target parallel if(parallel : 0) map(tofrom : v)
  v += 1;
  return v;
}

int on_host(int v) {
#pragma omp target parallel if(target : 0) num_threads(1) map(tofrom : v)
  v += 2;
  return v;
}

int main(void) {
  int r = on_host(on_device(0));
#pragma omp target enter data if(target enter data : r > 9) map(to : r)
#pragma omp target update if(target update : 0) from(r)
#pragma omp target exit data if(target exit data : r > 9) map(from : r)
  return r != 3;
}

// CONTRACT-DAG: device kernel __omp_offloading_D_F_on_device_l4 linkage
// DEVICE-NOT: on_host
// HOST-NOT: call {{.*}}@__tgt_target_data_update
//@ [16 nvptx64] known: reference faults invalid-address
//@ [16 nvptx64] known: candidate faults invalid-address
//@ [16 nvptx64] known: run memory invalid-address
//@ because: the device runtime reads its table of thread states before it has written it
