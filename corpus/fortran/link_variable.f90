! A `link` variable is reached through a reference pointer.
module tables
  implicit none
  integer :: table(100)
  !$omp declare target link(table)
end module

subroutine fill()
  use tables
  !$omp target map(tofrom: table)
  table(7) = 1
  !$omp end target
end subroutine
