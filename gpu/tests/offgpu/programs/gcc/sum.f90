program p
  implicit none
  integer, allocatable :: squares(:)
  integer :: i, total
  allocate (squares(10))
  total = 0
  !$omp target teams distribute parallel do map(from: squares) reduction(+: total)
  !$acc parallel loop copyout(squares) reduction(+: total)
  do i = 1, 10
    squares(i) = i * i
    total = total + i
  end do
  print '(i0, 1x, i0)', sum(squares), total
end program
