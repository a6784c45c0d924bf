! Generated from seed 100002 of the profile fortran. Cause: distribute, local on the device, teams.
module m
  implicit none
contains
end module
program main
  use m
  implicit none
  integer(4) :: i434
  !$omp target
    !$omp teams distribute
    do i434 = 0, 3
      block
        integer(4) :: v139
        v139 = 6
        v139 = 3
      end block
    end do
  !$omp end target
end program
!@ devices: nvptx64
!@ launches: 1
