! A section from 1 to 1 has one element.
program main
  implicit none
  integer :: sums(2)
  sums = 0
  !$omp target
  !$omp parallel reduction(+ : sums(1:1))
  sums(1) = sums(1) + 1
  !$omp end parallel
  !$omp end target
end program
!@ known: reference rejects
!@ because: flang takes equal bounds for an empty section
