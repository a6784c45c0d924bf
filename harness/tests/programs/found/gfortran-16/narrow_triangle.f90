! Generated from seed 100002 of the profile fortran. Cause: collapse, distribute, loop variable other than int, narrow loop variable, non-rectangular, separate worksharing, teams.
module m
  implicit none
contains
end module
program main
  use m
  implicit none
  integer(2) :: i76, j76
  !$omp target
    !$omp teams
      !$omp distribute collapse(2)
      do i76 = 0, 3
        do j76 = i76 + 0, 3
        end do
      end do
    !$omp end teams
  !$omp end target
end program
!@ devices: nvptx64
!@ launches: 1
