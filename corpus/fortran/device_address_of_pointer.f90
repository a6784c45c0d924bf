! A region gets the device address of a local pointer's target from the data region around it.
!@ [nvptx64] launches: 1
subroutine fill()
  implicit none
  integer, pointer :: cells(:)
  allocate(cells(2))
  cells = [1, 2]
  !$omp target data map(tofrom : cells) use_device_addr(cells)
  !$omp target has_device_addr(cells)
  cells(2) = 7
  !$omp end target
  !$omp end target data
  if (cells(2) /= 7) stop 1
end subroutine

program main
  call fill()
end program
!@ [nvptx64] known: reference miscomputes
!@ [nvptx64] known: run memory device-address
!@ because: the launch maps the descriptor from its device address, which the host cannot read
