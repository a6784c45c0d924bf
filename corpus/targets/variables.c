// Sizes, address spaces and reference pointers follow the target.
//@ devices: amdgcn nvptx ppc64le
#pragma omp declare target
long word = 1;
void *handles[3];
static int internal = 2;
#pragma omp end declare target
int linked[5];
#pragma omp declare target link(linked)

void use(void) {
#pragma omp target map(linked)
  word += linked[4] + internal++ + !handles[0];
}

// [!nvptx] CONTRACT-DAG: host entry handles size = 24{{$}}
// [nvptx] CONTRACT-DAG: host entry handles size = 12{{$}}
// [!nvptx] CONTRACT-DAG: host entry linked_decl_tgt_ref_ptr size = 8{{$}}
// [nvptx] CONTRACT-DAG: host entry linked_decl_tgt_ref_ptr size = 4{{$}}
// [amdgcn] DEVICE-DAG: @word = protected addrspace(1) global i64 1
// [15+ amdgcn] DEVICE-DAG: @linked_decl_tgt_ref_ptr = weak global ptr null
// [nvptx] DEVICE-DAG: @word = protected global i32 1
// [ppc64le] CONTRACT-DAG: device entry word size = 8{{$}}
