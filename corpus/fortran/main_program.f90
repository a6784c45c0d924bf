! A region in the main program, whose parent is `_QQmain`.
program main
  implicit none
  integer :: r
  r = 0
  !$omp target map(from: r)
  r = 2
  !$omp end target
  if (r /= 2) stop 1
end program
