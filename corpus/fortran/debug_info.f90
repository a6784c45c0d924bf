! A region has its own subprogram, to which an automatic array and its extent are scoped.
!@ flags: -g
subroutine traced(n, r)
  integer :: n, r
  integer :: work(n)
  work = 1
  !$omp target map(to: work) map(from: r)
  r = work(n)
  !$omp end target
end subroutine

program main
  integer :: r = 0
  call traced(5, r)
  if (r /= 1) stop 1
end program

!@ [gpu] launches: 1

! CONTRACT-DAG: host fallback __omp_offloading_D_F_traced__l7 subprogram = distinct, name "__omp_offloading_D_F_traced__l7", linkageName "__omp_offloading_D_F_traced__l7", line 7, in a DIFile
! CONTRACT-DAG: device kernel __omp_offloading_D_F_traced__l7 subprogram-flags = DISPFlagLocalToUnit, DISPFlagDefinition{{$}}
! DEVICE-DAG: !DILocalVariable(name: "dyn_ptr", arg: 1

!@ audit: debug-signature
