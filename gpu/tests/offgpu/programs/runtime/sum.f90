! Builds, and prints 7.000
program p
  implicit none
  real(8) :: a(4), r(4)
  real(8), allocatable :: b(:)
  integer :: i
  a = [1d0, 2d0, 3d0, 4d0]; r = 0; b = a
  !$omp target teams distribute parallel do map(to: a, b) map(tofrom: r)
  do i = 1, 4
    r(i) = sum(b(1:i)) + maxval(a)
  end do
  print '(f0.3)', r(2)
end program
