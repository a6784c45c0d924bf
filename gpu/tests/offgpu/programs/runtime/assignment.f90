! Assignments of whole arrays and of sections, which flang leaves to its library.
program p
  implicit none
  integer :: a(4), grid(3, 2)
  real(8) :: r(4)
  integer, allocatable :: b(:)
  a = [1, 2, 3, 4]
  allocate (b(4))
  !$omp target map(a, b, r, grid)
  b = a
  a(2:4) = a(1:3)
  r = 0.5d0
  grid = 7
  grid(:, 2) = b(2:4)
  !$omp end target
  print '(*(i0, 1x))', a, b, grid, int(sum(r))
end program
