! A pointer component of an element is listed before its array.
program main
  implicit none
  type Row
    integer, pointer :: cells(:)
  end type
  type(Row) :: rows(2)
  allocate(rows(1)%cells(2), rows(2)%cells(2))
  !$omp target data map(tofrom : rows(2)%cells) map(tofrom : rows)
  !$omp end target data
end program
!@ known: reference rejects
!@ because: flang's own verifier finds a value that is used before it is defined
