! `parallel loop` is a combined construct of OpenMP 5.0.
program main
  implicit none
  integer :: i, cells(4)
  !$omp target
  !$omp parallel loop
  do i = 1, 4
    cells(i) = i
  end do
  !$omp end target
end program
!@ known: reference rejects
!@ because: flang's parser lacks this directive
