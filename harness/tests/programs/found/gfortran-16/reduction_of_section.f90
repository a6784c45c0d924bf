! Generated from seed 100001 of the profile fortran. Cause: aggregate, parallel, reduction, reduction of a section, reduction of an array, separate parallel.
module m
  implicit none
contains
end module
program main
  use m
  implicit none
  integer(4) :: v99(5)
  v99 = [2, 3, 4, 5, 6]
  !$omp target
    !$omp parallel reduction(+ : v99(1:4))
    !$omp end parallel
  !$omp end target
end program
!@ devices: nvptx64
!@ launches: 1
