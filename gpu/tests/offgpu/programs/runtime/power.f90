! Builds, and prints 8.414
program p
  implicit none
  real(8) :: a(4), r(4)
  real(8), allocatable :: b(:)
  integer :: i
  a = [1d0, 2d0, 3d0, 4d0]; r = 0; b = a
  !$omp target teams distribute parallel do map(to: a, b) map(tofrom: r)
  do i = 1, 4
    r(i) = a(i)**i + sqrt(a(i)) + mod(a(i), 3d0) + sign(1d0, a(i))
  end do
  print '(f0.3)', r(2)
end program
