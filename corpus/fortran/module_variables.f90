! Declare-target module variables have entries under their mangled names. Others have none.
module state
  implicit none
  integer :: counter = 3
  real(8) :: weights(4) = 0.5d0
  integer :: host_only = 1
  !$omp declare target(counter, weights)
end module

subroutine step()
  use state
  !$omp target
  weights(1) = counter
  !$omp end target
  !$omp target update from(weights)
end subroutine
