! Builds, and prints .000
program p
  implicit none
  real(8) :: a(4), r(4)
  real(8), allocatable :: b(:)
  integer :: i
  a = [1d0, 2d0, 3d0, 4d0]; r = 0; b = a
  !$omp target teams distribute parallel do map(to: a, b) map(tofrom: r)
  do i = 1, 4
    if (a(i) < 0) stop 1
  end do
  print '(f0.3)', r(2)
end program
