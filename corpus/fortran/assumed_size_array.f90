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

program main
  real :: a(4) = [1, 2, 3, 4]
  call scale(a, 3)
  if (any(a /= [2, 4, 6, 4])) stop 1
end program

!@ [gpu] launches: 1

! CONTRACT-DAG: host launch __omp_offloading_D_F_scale__l5 map-types = to+from+param
! CONTRACT-DAG: host launch __omp_offloading_D_F_scale__l5 sizes = dynamic
