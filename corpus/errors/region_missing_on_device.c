// The host lists a region that the device never sees, although it has the parent: an error at the
// region's line. This is one of the two paths that read a key's parent name after the metadata is
// written.
//@ host-flags: -DHOST_PASS
//@ tags: valgrind
void parent(void) {
#ifdef HOST_PASS
  //@ device-error: region_missing_on_device.c:[[@LINE+1]]:1: error: {{[Oo]}}ffloading entry for target region in parent is incorrect: either the address or the ID is invalid
#pragma omp target
  ;
#endif
}
#pragma omp declare target to(parent)
