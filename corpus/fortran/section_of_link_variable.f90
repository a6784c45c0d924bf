! A section of a `link` array that does not start at its first element.
!@ [nvptx64] launches: 1
module linked
  integer :: cells(2)
  !$omp declare target link(cells)
end module

program main
  use linked
  cells = [1, 2]
  !$omp target map(tofrom : cells(2:2))
  cells(2) = 7
  !$omp end target
  if (cells(2) /= 7) stop 1
end program
!@ [nvptx64] known: reference faults out-of-bounds
!@ [nvptx64] known: run memory out-of-bounds
!@ because: the slot has the section's size, and starts at the array's first element
