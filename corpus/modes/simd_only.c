// In simd-only mode the offload layer is never called: no rows, no records, no runtime calls.
//@ flags: -fno-openmp -fopenmp-simd
//@ devices: x86_64
int linked[8];
#pragma omp declare target link(linked)

void fill(void) {
#pragma omp target teams distribute parallel for simd map(from : linked)
  for (int i = 0; i < 8; i++)
    linked[i] = i;
}

// HOST-NOT: {{omp_offload|offloading|__kmpc|__tgt|_decl_tgt_ref_ptr}}
// HOST:     define {{.*}}void @fill()
// HOST-NOT: {{omp_offload|offloading|__kmpc|__tgt|_decl_tgt_ref_ptr}}
