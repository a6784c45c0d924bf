! flang makes the components members of the pointer's descriptor. That is sound.
!@ [nvptx64] launches: 1
program main
  implicit none
  type Pair
    integer :: first, second
    integer, pointer :: cells(:)
  end type
  type(Pair), pointer :: own
  allocate(own)
  own = Pair(3, 4, null())
  allocate(own%cells(2))
  !$omp target map(tofrom : own%second, own%cells)
  own%second = own%second + 1
  !$omp end target
  if (own%second /= 5) stop 1
end program
