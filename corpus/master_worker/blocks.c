// The whole master/worker scheme, block by block, for 64 and 32 bits.
//@ offemit-flags: --kernels master-worker
//@ devices: nvptx64 nvptx
void work(void);
#pragma omp declare target to(work)

void launch(void) {
#pragma omp target
  work();
}

// DEVICE-DAG: @__omp_num_threads = common addrspace(3) global i32 0, align 4
// DEVICE-DAG: @__tgt_work_id = common addrspace(3) global i64 0, align 8

// DEVICE:      define internal void @[[K:__omp_offloading_D_F_launch_l8]]_worker()
// DEVICE-SAME:   noinline
// DEVICE:        br label %.await.work
// DEVICE:      {{^}}.await.work:
// DEVICE-NEXT:   call void @llvm.nvvm.barrier0()
// DEVICE-NEXT:   [[WORK:%[^ ]+]] = load i64, ptr addrspace(3) @__tgt_work_id
// DEVICE-NEXT:   [[STOP:%[^ ]+]] = icmp eq i64 [[WORK]], 0
// DEVICE-NEXT:   br i1 [[STOP]], label %.sleepy.hollow, label %.select.workers
// DEVICE:      {{^}}.select.workers:
// DEVICE-DAG:    [[WORKER:%[^ ]+]] = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
// DEVICE-DAG:    [[WANTED:%[^ ]+]] = load i32, ptr addrspace(3) @__omp_num_threads
// DEVICE:        [[ACTIVE:%[^ ]+]] = icmp slt i32 [[WORKER]], [[WANTED]]
// DEVICE-NEXT:   br i1 [[ACTIVE]], label %.execute.parallel, label %.barrier.parallel
// DEVICE:      {{^}}.execute.parallel:
// DEVICE-NEXT:   br label %.terminate.parallel
// DEVICE:      {{^}}.terminate.parallel:
// DEVICE-NEXT:   br label %.barrier.parallel
// DEVICE:      {{^}}.barrier.parallel:
// DEVICE-NEXT:   call void @llvm.nvvm.barrier0()
// DEVICE-NEXT:   br label %.await.work
// DEVICE:      {{^}}.sleepy.hollow:
// DEVICE-NEXT:   ret void

// The master is (ntid - 1) & ~(warp - 1).
// DEVICE:      define {{.*}}void @[[K]](
// DEVICE:        [[NTID:%[^ ]+]] = call i32 @llvm.nvvm.read.ptx.sreg.ntid.x()
// DEVICE:        [[WARP:%[^ ]+]] = call i32 @llvm.nvvm.read.ptx.sreg.warpsize()
// DEVICE-DAG:    [[LAST:%[^ ]+]] = sub {{(nuw |nsw )*}}i32 [[NTID]], 1
// DEVICE-DAG:    [[LANES:%[^ ]+]] = sub {{(nuw |nsw )*}}i32 [[WARP]], 1
// DEVICE-DAG:    [[MASK:%[^ ]+]] = xor i32 [[LANES]], -1
// DEVICE:        [[MASTER:%[^ ]+]] = and i32 [[LAST]], [[MASK]]
// DEVICE:        [[TID:%[^ ]+]] = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
// DEVICE-NEXT:   [[EXCESS:%[^ ]+]] = icmp ugt i32 [[TID]], [[MASTER]]
// DEVICE-NEXT:   br i1 [[EXCESS]], label %.sleepy.hollow, label %.check.for.worker
// DEVICE:      {{^}}.check.for.worker:
// DEVICE-NEXT:   [[IS_WORKER:%[^ ]+]] = icmp ult i32 [[TID]], [[MASTER]]
// DEVICE-NEXT:   br i1 [[IS_WORKER]], label %.worker, label %.master
// DEVICE:      {{^}}.worker:
// DEVICE-NEXT:   call void @[[K]]_worker()
// DEVICE-NEXT:   br label %.sleepy.hollow
// DEVICE:      {{^}}.master:
// DEVICE-NEXT:   [[LIMIT:%[^ ]+]] = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
// DEVICE-NEXT:   call void @__kmpc_kernel_init(i32 0, i32 [[LIMIT]])
// DEVICE:        call void @work()
// DEVICE:        br label %.termination.notifier
// DEVICE:      {{^}}.termination.notifier:
// DEVICE-NEXT:   store i64 0, ptr addrspace(3) @__tgt_work_id
// DEVICE-NEXT:   call void @llvm.nvvm.barrier0()
// DEVICE-NEXT:   br label %.sleepy.hollow
// DEVICE:      {{^}}.sleepy.hollow:
// DEVICE-NEXT:   ret void

// Only the kernel is annotated.
// DEVICE-NOT:  _worker, !"kernel"
// DEVICE:      !{ptr @[[K]], !"kernel", i32 1}
// DEVICE-NOT:  _worker, !"kernel"
