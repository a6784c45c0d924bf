// Scalars travel in a pointer-width integer, aggregates by pointer, and a variable-length array
// after its dimensions. Each parameter is spilled before the threads part ways.
//@ offemit-flags: --kernels master-worker
//@ devices: nvptx64 nvptx
struct Pair { long long x; char y; };

int change(int n) {
  int scalar = 1;
  float row[10] = {0};
  double table[5][n];
  struct Pair pair = {0, 0};
#pragma omp target
  {
    scalar += 1;
    row[2] += scalar;
    table[1][2] = 3;
    pair.x += 4;
  }
  return row[2] + table[1][2] + pair.x;
}

// DEVICE:      define internal void @[[K:__omp_offloading_D_F_change_l12]]_worker()
// DEVICE:      define {{.*}}void @[[K]](
// [nvptx64] DEVICE-SAME: [[WORD:i64]] {{[^,%]*}}[[SCALAR:%[^,]+]],
// [nvptx]   DEVICE-SAME: [[WORD:i32]] {{[^,%]*}}[[SCALAR:%[^,]+]],
// DEVICE-SAME:   ptr {{[^,%]*}}[[ROW:%[^,]+]],
// DEVICE-SAME:   [[WORD]] {{[^,%]*}}[[OUTER:%[^,]+]],
// DEVICE-SAME:   [[WORD]] {{[^,%]*}}[[INNER:%[^,]+]],
// DEVICE-SAME:   ptr {{[^,%]*}}[[TABLE:%[^,]+]],
// DEVICE-SAME:   ptr {{[^,%]*}}[[PAIR:%[^,)]+]])
// DEVICE-DAG:    store [[WORD]] [[SCALAR]], ptr
// DEVICE-DAG:    store ptr [[ROW]], ptr
// DEVICE-DAG:    store [[WORD]] [[OUTER]], ptr
// DEVICE-DAG:    store [[WORD]] [[INNER]], ptr
// DEVICE-DAG:    store ptr [[TABLE]], ptr
// DEVICE-DAG:    store ptr [[PAIR]], ptr
// DEVICE:        call i32 @llvm.nvvm.read.ptx.sreg.ntid.x()
// DEVICE:      {{^}}.master:
// DEVICE:        call void @__kmpc_kernel_init(
// DEVICE:        store double 3.000000e+00
// DEVICE:      {{^}}.termination.notifier:
