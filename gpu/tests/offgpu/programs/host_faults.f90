! Without an argument it is sound. Each argument chooses a mistake.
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

  subroutine count_cells(field)
    real(8) :: field(:, :)
    integer :: cells
    cells = 0
    !$omp target
    cells = size(field)
    !$omp end target
    print *, cells
  end subroutine

  subroutine overrun(row, last)
    real(8) :: row(:)
    !$omp target
    row(last + 1) = 1
    !$omp end target
  end subroutine
end module

program plate
  use grid
  character(20) :: mistake
  call get_command_argument(1, mistake)
  allocate (heat(30, 30))
  heat = 0
  if (mistake == 'unmapped-scalar') call count_cells(heat)
  if (mistake == 'implicit-map') call overrun(heat(:, 2), 30)
  !$omp target enter data map(to: heat)
  call step(heat, 30)
  heat = 0
  if (mistake /= 'stale-device') then
    !$omp target update to(heat)
  end if
  call step(heat, 30)
  if (mistake /= 'stale-host') then
    !$omp target update from(heat)
  end if
  print '(3f4.1)', heat(2, 1:3)
  !$omp target exit data map(delete: heat)
  deallocate (heat)
end program
