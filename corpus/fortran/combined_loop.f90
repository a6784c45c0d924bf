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
