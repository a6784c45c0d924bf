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

program main
  use tables
  table = 5
  call fill()
  if (table(7) /= 1 .or. sum(table) /= 496) stop 1
end program

!@ [gpu] launches: 1

! CONTRACT-DAG: host entry _QMtablesEtable_decl_tgt_ref_ptr flags = 1{{$}}
! CONTRACT-DAG: host entry _QMtablesEtable_decl_tgt_ref_ptr size = 8{{$}}
! CONTRACT-DAG: device variable _QMtablesEtable size = 400{{$}}
