! A parallel region that is not a loop, in a region of its own.
!@ [nvptx64] launches: 1
program main
  implicit none
  integer :: value
  value = 1
  !$omp target map(tofrom : value)
  !$omp parallel sections
  !$omp section
  value = 6
  !$omp end parallel sections
  !$omp end target
  if (value /= 6) stop 1
end program
!@ [nvptx64] known: reference miscomputes
!@ because: the kernel is generic, and flang gives the workers no function to run
