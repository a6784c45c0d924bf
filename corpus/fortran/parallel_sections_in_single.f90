! The sections bind to the inner parallel region, so they are not closely nested in `single`.
program main
  implicit none
  integer :: value
  !$omp target map(from : value)
  !$omp parallel
  !$omp single
  !$omp parallel sections
  !$omp section
  value = 2
  !$omp end parallel sections
  !$omp end single
  !$omp end parallel
  !$omp end target
end program
!@ known: reference rejects
!@ because: flang overlooks the `parallel` of the combined construct
