// The device emits only the regions that the host lists.
//@ device-flags: -DDEVICE_PASS
void listed(void) {
#pragma omp target
  ;
}

void extra(void) {
#ifdef DEVICE_PASS
#pragma omp target
  ;
#endif
}

// CONTRACT-DAG: device kernel __omp_offloading_D_F_listed_l4 linkage
// DEVICE-NOT: extra
