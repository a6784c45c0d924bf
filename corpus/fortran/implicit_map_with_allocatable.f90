! A region uses two components of a variable that no clause names. One is allocatable.
!@ [nvptx64] launches: 1
program main
  implicit none
  type Row
    integer :: count
    integer, allocatable :: cells(:)
  end type
  type(Row) :: own
  own%count = 7
  own%cells = [8, 9]
  !$omp target
  own%count = 2
  own%cells(2) = 6
  !$omp end target
  if (own%count /= 2 .or. own%cells(2) /= 6) stop 1
end program
!@ [nvptx64] known: reference miscomputes
!@ because: the plain component is not copied back
