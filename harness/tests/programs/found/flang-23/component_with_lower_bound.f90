! Generated from seed 100013 of the profile fortran. Cause: aggregate, lower bound, mapped member, struct.
module m
  implicit none
  type T0
    integer(4) :: m1(-2:-1)
  end type
contains
end module
program main
  use m
  implicit none
  type(T0) :: v0
  v0%m1 = [2, 3]
  !$omp target map(tofrom : v0%m1)
  !$omp end target
end program
!@ devices: nvptx64
!@ launches: 1
