! Without an argument it is sound. Each argument leaves out one update.
module grid
  real(8), allocatable :: heat(:, :)
contains
  subroutine step(field, n)
    integer :: n, i, j
    real(8) :: field(n, n)
    !$omp target teams distribute parallel do collapse(2)
    do j = 1, n
      do i = 1, n
        field(i, j) = field(i, j) + 1
      end do
    end do
  end subroutine
end module

program plate
  use grid
  character(20) :: left_out
  call get_command_argument(1, left_out)
  allocate (heat(30, 30))
  heat = 0
  !$omp target enter data map(to: heat)
  call step(heat, 30)
  heat = 0
  if (left_out /= 'stale-device') then
    !$omp target update to(heat)
  end if
  call step(heat, 30)
  if (left_out /= 'stale-host') then
    !$omp target update from(heat)
  end if
  print '(3f4.1)', heat(2, 1:3)
  !$omp target exit data map(delete: heat)
  deallocate (heat)
end program
