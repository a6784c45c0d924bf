// One plain region; compile it from a copy, from stdin or with -save-temps to expose inode-based kernel names.
//@ launches: 1
int main() {
  int r = 0;
#pragma omp target map(from : r)
  r = 2;
  return r != 2;
}

// HOST-DAG: @.__omp_offloading_D_F_main_l5.region_id = weak constant i8 0
// HOST-DAG: define internal void @__omp_offloading_D_F_main_l5(
// CONTRACT-DAG: host entry __omp_offloading_D_F_main_l5 address = @.__omp_offloading_D_F_main_l5.region_id
// CONTRACT-DAG: host entry __omp_offloading_D_F_main_l5 size = 0{{$}}
// CONTRACT-DAG: host entry __omp_offloading_D_F_main_l5 flags = 0{{$}}
// [13-19] CONTRACT-DAG: host entry __omp_offloading_D_F_main_l5 section = omp_offloading_entries
// [22+] CONTRACT-DAG: host entry __omp_offloading_D_F_main_l5 section = llvm_offload_entries
// [13-18] CONTRACT-DAG: host entry __omp_offloading_D_F_main_l5 symbol = .omp_offloading.entry.__omp_offloading_D_F_main_l5
// [19+] CONTRACT-DAG: host entry __omp_offloading_D_F_main_l5 symbol = .offloading.entry.__omp_offloading_D_F_main_l5
// [15+] CONTRACT-DAG: host launch __omp_offloading_D_F_main_l5 teams = -1{{$}}
// CONTRACT-DAG: host fallback __omp_offloading_D_F_main_l5 called = yes
// [15+] CONTRACT-DAG: device kernel __omp_offloading_D_F_main_l5 linkage = weak_odr
// [16+] CONTRACT-DAG: device kernel __omp_offloading_D_F_main_l5 visibility = protected
// [cpu] CONTRACT-DAG: device entry __omp_offloading_D_F_main_l5 address = @__omp_offloading_D_F_main_l5
// [gpu] DEVICE-NOT: offloading.entry
