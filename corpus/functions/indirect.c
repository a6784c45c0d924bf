// From 18 on, an `indirect` function has a record of pointer size, named as a kernel is.
int increment(int v) { return v + 1; }
#pragma omp declare target to(increment) indirect
int direct(int v) { return v - 1; }
#pragma omp declare target to(direct) indirect(0)

// [18+] CONTRACT-DAG: host entry __omp_offloading_D_F_increment_l2 flags = 8{{$}}
// [18+] CONTRACT-DAG: host entry __omp_offloading_D_F_increment_l2 size = 8{{$}}
// [18+] DEVICE-DAG: @__omp_offloading_D_F_increment_l2 = protected {{.*}}constant ptr @increment
// HOST-NOT: _direct_l
