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
