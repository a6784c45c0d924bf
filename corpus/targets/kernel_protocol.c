// A GPU kernel is marked as one, and runs its body between the runtime's init and deinit calls.
//@ devices: nvptx64 amdgcn nvptx
void work(int *out);
#pragma omp declare target to(work)

void launch(int *out) {
#pragma omp target map(from : out[0:1])
  work(out);
}

// [22+ amdgcn] CONTRACT-DAG: device kernel __omp_offloading_D_F_launch_l7 marking = amdgpu_kernel, "kernel" attribute{{$}}
// [14-19 amdgcn] CONTRACT-DAG: device kernel __omp_offloading_D_F_launch_l7 marking = amdgpu_kernel, "kernel" attribute, !nvvm.annotations
// [22+ !amdgcn] CONTRACT-DAG: device kernel __omp_offloading_D_F_launch_l7 marking = ptx_kernel, "kernel" attribute{{$}}
// [14-19 !amdgcn] CONTRACT-DAG: device kernel __omp_offloading_D_F_launch_l7 marking = "kernel" attribute, !nvvm.annotations
// CONTRACT-DAG: device kernel __omp_offloading_D_F_launch_l7 mode = generic{{$}}
// [16] CONTRACT-DAG: device kernel __omp_offloading_D_F_launch_l7 protocol = __kmpc_target_init(ptr, i8, i1), __kmpc_target_deinit(ptr, i8)
// [18+] CONTRACT-DAG: device kernel __omp_offloading_D_F_launch_l7 protocol = __kmpc_target_init(environment, ptr), __kmpc_target_deinit()
// [18+ amdgcn] CONTRACT-DAG: device kernel __omp_offloading_D_F_launch_l7 threads = 1..256{{$}}
// [18+ !amdgcn] CONTRACT-DAG: device kernel __omp_offloading_D_F_launch_l7 threads = 1..128{{$}}
// CONTRACT-DAG: device kernel __omp_offloading_D_F_launch_l7 reaches = work{{$}}
