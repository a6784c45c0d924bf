! Prints 128, but flang 22 skips the inner loops.
program p
  implicit none
  integer :: v(16,4), row, col
  v = 0
  !$omp target teams distribute map(tofrom: v)
  do col = 1, 4
    !$omp parallel do
    do row = 1, 16
      v(row,col) = 1
    end do
    !$omp parallel do
    do row = 1, 16
      v(row,col) = v(row,col) + 1
    end do
  end do
  print *, sum(v)
end program
