// The host lists a region that the device never sees, nor its parent: the row stays, and the entry
// is skipped in silence. This is one of the two paths that read a key's parent name after the
// metadata is written.
//@ host-flags: -DHOST_PASS
//@ tags: valgrind
void parent(void) {
#ifdef HOST_PASS
#pragma omp target
  ;
#endif
}

// The skip does not affect a later region. Its code also gives the device module some symbols: a
// look-up in an empty table would never read the parent's name, and the canary would go unseen.
static void helper(void) {}

void healthy(void) {
#pragma omp target
  helper();
}

// CONTRACT-DAG: host entry __omp_offloading_D_F_parent_l8 size = 0{{$}}
// CONTRACT-DAG: device kernel __omp_offloading_D_F_healthy_l18 reaches = helper{{$}}
// CONTRACT-DAG: device row __omp_offloading_D_F_parent_l8 operands = 0, D, F, "parent", 8
// DEVICE-NOT: _parent_l8

//@ audit: entry-symbol *parent
