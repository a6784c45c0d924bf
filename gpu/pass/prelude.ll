; What every instrumented module gets. hook.rs explains it, and instrument.rs fills in the words in
; capitals. The linker keeps one copy for each program or shared library.

$__offgpu = comdat any

@__offgpu_empty = weak_odr hidden global [FILTER_BYTES x i8] zeroinitializer, comdat($__offgpu)
@__offgpu_filter = weak_odr hidden global ptr @__offgpu_empty, comdat($__offgpu)
@__offgpu_hook = weak_odr hidden global ptr null, comdat($__offgpu)
@attach_name = private constant [16 x i8] c"__offgpu_attach\00", comdat($__offgpu)
@llvm.global_ctors = appending global [1 x { i32, ptr, ptr }] [{ i32, ptr, ptr } { i32 1, ptr @__offgpu, ptr @__offgpu }]

declare extern_weak ptr @dlsym(ptr, ptr)
declare extern_weak ptr @dlerror()
declare ptr @llvm.returnaddress(i32)

define weak_odr hidden void @__offgpu() nounwind comdat {
  %can_look = icmp ne ptr @dlsym, null
  br i1 %can_look, label %look, label %end
look:
  %attach = call ptr @dlsym(ptr null, ptr @attach_name)
  %is_there = icmp ne ptr %attach, null
  br i1 %is_there, label %found, label %missing
found:
  call void %attach(i64 VERSION, ptr @__offgpu_filter, ptr @__offgpu_hook)
  ret void
missing:
  call ptr @dlerror()
  br label %end
end:
  ret void
}

define weak_odr hidden void @__offgpu_tell(i64 %kind, i64 %address, i64 %size, i64 %word) noinline nounwind uwtable comdat($__offgpu) {
  %hook = load ptr, ptr @__offgpu_hook
  %is_there = icmp ne ptr %hook, null
  br i1 %is_there, label %call, label %end
call:
  %pc = call ptr @llvm.returnaddress(i32 0)
  tail call void %hook(i64 %kind, i64 %address, i64 %size, i64 %word, ptr %pc)
  ret void
end:
  ret void
}

; This is inlined, and then deleted. The last argument is the offset of the mask.

define void @__offgpu_sift(i64 %kind, i64 %address, i64 %size, i64 %word, i64 %offset) alwaysinline nounwind {
  %filter = load ptr, ptr @__offgpu_filter
  %page = lshr i64 %address, 12
  %index = and i64 %page, LAST_PAGE
  %at = getelementptr i8, ptr %filter, i64 %index
  %flags = load i8, ptr %at
  %mask_at = getelementptr i8, ptr %filter, i64 %offset
  %mask = load i8, ptr %mask_at
  %wanted = and i8 %flags, %mask
  %is_watched = icmp ne i8 %wanted, 0
  br i1 %is_watched, label %tell, label %end, !prof !0
tell:
  call void @__offgpu_tell(i64 %kind, i64 %address, i64 %size, i64 %word) nomerge
  br label %end
end:
  ret void
}

!0 = !{!"branch_weights", i32 1, i32 2000}
