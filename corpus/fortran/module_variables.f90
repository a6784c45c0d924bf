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

program main
  use state
  ! The device has its own copy, which keeps its initializer.
  counter = 7
  call step()
  if (any(weights /= [3d0, 0.5d0, 0.5d0, 0.5d0])) stop 1
end program

!@ [gpu] launches: 1

! CONTRACT-DAG: host entry _QMstateEcounter size = 4{{$}}
! CONTRACT-DAG: host entry _QMstateEweights size = 32{{$}}
! CONTRACT-DAG: device variable _QMstateEcounter initializer = 3{{$}}
! CONTRACT-DAG: device variable _QMstateEcounter visibility = default
! HOST-NOT: entry._QMstateEhost_only
!@ [19+ nvptx64] known: run memory stale-device-copy
!@ because: the kernel reads the old value, to show that the device has a copy of its own
