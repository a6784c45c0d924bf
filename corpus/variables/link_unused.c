// A `link` variable has a reference pointer and a record of pointer size, even if it is unused or
// only declared.
double big[1000];
extern int elsewhere;
#pragma omp declare target link(big)
#pragma omp declare target link(elsewhere)

// [15+] HOST-DAG: @big_decl_tgt_ref_ptr = weak global ptr @big
// CONTRACT-DAG: host entry big_decl_tgt_ref_ptr flags = 1{{$}}
// CONTRACT-DAG: host entry big_decl_tgt_ref_ptr size = 8{{$}}
// CONTRACT-DAG: host entry elsewhere_decl_tgt_ref_ptr flags = 1{{$}}
// DEVICE-NOT: {{@big =|offloading.entry}}
