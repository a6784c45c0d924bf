! A mapped component has an allocatable component of its own.
program main
  implicit none
  type Inner
    integer, allocatable :: cells(:)
  end type
  type Outer
    type(Inner) :: inner
  end type
  type(Outer) :: own
  allocate(own%inner%cells(2))
  !$omp target map(tofrom : own%inner)
  !$omp end target
end program
!@ known: reference crashes
!@ because: one of flang's passes crashes in mlir::getForwardSlice
