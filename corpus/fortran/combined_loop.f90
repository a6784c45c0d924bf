! A combined loop inside a data region.
subroutine axpy(x, y)
  real :: x(64), y(64)
  integer :: i
  !$omp target data map(to: x) map(tofrom: y)
  !$omp target teams distribute parallel do num_teams(4)
  do i = 1, 64
    y(i) = y(i) + 2 * x(i)
  end do
  !$omp end target data
end subroutine

program main
  real :: x(64), y(64)
  x = [(i, i = 1, 64)]
  y = 1
  call axpy(x, y)
  if (any(y /= 1 + 2 * x)) stop 1
end program

!@ [gpu] launches: 1

! CONTRACT-DAG: host data axpy_/begin/1 sizes = 256, 256{{$}}
! CONTRACT-DAG: host launch __omp_offloading_D_F_axpy__l6 teams = 4{{$}}
! CONTRACT-DAG: host launch __omp_offloading_D_F_axpy__l6 trip-count = 64{{$}}
