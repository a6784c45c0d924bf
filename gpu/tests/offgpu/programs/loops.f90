! Right result: prints "5050 5050 100".
program loops
  integer :: i, total, workers
  integer, allocatable :: cells(:)
  allocate(cells(100))
  total = 0
  workers = 0
  !$omp target teams distribute parallel do reduction(+: total) map(from: cells)
  do i = 1, 100
    cells(i) = i
    total = total + i
  end do
  !$omp target parallel do map(tofrom: workers)
  do i = 1, 100
    !$omp atomic
    workers = workers + 1
  end do
  print '(i0, 1x, i0, 1x, i0)', total, sum(cells), workers
end program
