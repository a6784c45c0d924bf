; What every module with code for the simulated GPU gets. Without offgpu, the OpenMP runtime would
; find no device, and run the regions on the host. instrument.rs fills in the words in capitals.

$__offgpu_guard = comdat any

@driver_name = private constant [16 x i8] c"__offgpu_attach\00", comdat($__offgpu_guard)
@message = private constant [MESSAGE_BYTES x i8] c"MESSAGE", comdat($__offgpu_guard)
@llvm.global_ctors = appending global [1 x { i32, ptr, ptr }] [{ i32, ptr, ptr } { i32 1, ptr @__offgpu_guard, ptr @__offgpu_guard }]

declare extern_weak ptr @dlsym(ptr, ptr)
declare i64 @write(i32, ptr, i64)
declare void @_Exit(i32)

define weak_odr hidden void @__offgpu_guard() nounwind comdat {
  %can_look = icmp ne ptr @dlsym, null
  br i1 %can_look, label %look, label %end
look:
  %driver = call ptr @dlsym(ptr null, ptr @driver_name)
  %is_there = icmp ne ptr %driver, null
  br i1 %is_there, label %end, label %missing
missing:
  call i64 @write(i32 2, ptr @message, i64 MESSAGE_BYTES)
  call void @_Exit(i32 1)
  unreachable
end:
  ret void
}
