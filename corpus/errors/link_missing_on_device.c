// The device skips `link` variables, so one that only the host sees is no error.
//@ host-flags: -DHOST_PASS
#ifdef HOST_PASS
int linked = 1;
#pragma omp declare target link(linked)
#endif

// CONTRACT-DAG: device row linked_decl_tgt_ref_ptr operands = 1, "linked_decl_tgt_ref_ptr", 1{{$}}
// DEVICE-NOT: offloading.entry

//@ audit: entry-symbol linked
