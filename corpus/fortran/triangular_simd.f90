! OpenMP 5.0 allows a bound to depend on the variable of a loop around it.
program main
  implicit none
  integer :: i, j, cells(4, 4)
  !$omp target
  !$omp simd collapse(2)
  do i = 1, 4
    do j = i, 4
      cells(j, i) = 1
    end do
  end do
  !$omp end target
end program
!@ known: reference rejects
!@ because: flang requires the bounds of collapsed `simd` loops to be invariant
