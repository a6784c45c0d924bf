! An assumed-size array has no extent of its own: the section gives the size.
subroutine scale(a, n)
  integer :: n, i
  real :: a(*)
  !$omp target map(tofrom: a(1:n))
  do i = 1, n
    a(i) = 2 * a(i)
  end do
  !$omp end target
end subroutine

! CONTRACT-DAG: host launch __omp_offloading_D_F_scale__l5 map-types = to+from+param
! CONTRACT-DAG: host launch __omp_offloading_D_F_scale__l5 sizes = dynamic
