// `if(0)` gets neither a kernel nor a worker. `if(1)` and a run-time condition get both.
//@ offemit-flags: --kernels master-worker
//@ devices: nvptx64 nvptx
void never(void) {
#pragma omp target if(0)
  ;
}

void sometimes(int n) {
#pragma omp target if(1)
  ;
#pragma omp target if(n > 10)
  ;
}

// DEVICE-NOT: _never_l
// DEVICE:     define internal void @__omp_offloading_D_F_sometimes_l10_worker()
// DEVICE-NOT: _never_l
// DEVICE:     define internal void @__omp_offloading_D_F_sometimes_l12_worker()
// DEVICE-NOT: _never_l
