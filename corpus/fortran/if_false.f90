! Unlike clang, flang gives `if(.false.)` a row, a record and a kernel. Only the launch is missing.
subroutine never(v)
  integer :: v
  !$omp target if(.false.) map(tofrom: v)
  v = v + 1
  !$omp end target
end subroutine

program main
  integer :: v = 1
  call never(v)
  if (v /= 2) stop 1
end program

!@ [gpu] launches: 0

! CONTRACT-DAG: host entry __omp_offloading_D_F_never__l4 size = 0{{$}}
! CONTRACT-DAG: device kernel __omp_offloading_D_F_never__l4 writes-directly = yes
! HOST-NOT: call {{.*}}@__tgt_target_kernel
