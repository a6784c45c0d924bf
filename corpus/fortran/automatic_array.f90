! The extent of an automatic array is passed to the kernel beside it.
subroutine total(n, r)
  integer :: n, r
  integer :: work(n)
  work = 1
  !$omp target map(to: work) map(from: r)
  r = work(n)
  !$omp end target
end subroutine

program main
  integer :: r = 0
  call total(5, r)
  if (r /= 1) stop 1
end program

!@ [gpu] launches: 1

! CONTRACT-DAG: host launch __omp_offloading_D_F_total__l6 map-types = to+param, from+param
! CONTRACT-DAG: host launch __omp_offloading_D_F_total__l6 sizes = dynamic, 4
