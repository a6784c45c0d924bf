// Under unified shared memory a `to` variable is reached through a reference pointer, as a `link`
// variable is, and the device has no copy.
//@ [cpu|19+] launches: 1
//@ tags: valgrind
#pragma omp requires unified_shared_memory
int entered = 1, linked = 2;
#pragma omp declare target to(entered)
#pragma omp declare target link(linked)

int main(void) {
  entered = 10;
  linked = 20;
#pragma omp target
  entered += linked;
  return entered != 30;
}

// CONTRACT-DAG: host entry entered_decl_tgt_ref_ptr flags = 0{{$}}
// CONTRACT-DAG: host entry linked_decl_tgt_ref_ptr flags = 1{{$}}
// CONTRACT-DAG: host variable entered_decl_tgt_ref_ptr initializer = @entered{{$}}
// [13-18] CONTRACT-DAG: host module requires = 8
// [22+] CONTRACT-DAG: host entry .requires data = 8
// [22+] CONTRACT-DAG: host entry .requires flags = 16{{$}}
// CONTRACT-DAG: device variable entered_decl_tgt_ref_ptr initializer = null{{$}}
// DEVICE-NOT: {{@entered =|@linked =|entry.entered|entry.linked}}
