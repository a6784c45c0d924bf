! A combined loop runs on the host when its condition is false, and then on the device.
program main
  integer :: i, attempt, cells(8)
  cells = 0
  do attempt = 1, 2
    !$omp target teams distribute parallel do if(attempt > 1) num_threads(8) map(tofrom: cells)
    do i = 1, 8
      cells(i) = cells(i) + 1
    end do
  end do
  if (any(cells /= 2)) stop 1
end program

!@ [gpu] launches: 1
!@ [gpu] known: reference miscomputes
!@ because: the host's fallback fails an assertion in libomp
