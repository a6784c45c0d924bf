! An update of a component of an allocatable component.
program main
  implicit none
  type Inner
    integer :: value
  end type
  type Outer
    type(Inner), allocatable :: inner
  end type
  type(Outer) :: own
  allocate(own%inner)
  !$omp target data map(tofrom : own%inner)
  !$omp target
  own%inner%value = 8
  !$omp end target
  !$omp target update from(own%inner%value)
  !$omp end target data
end program
!@ known: reference rejects
!@ because: flang adds slots for the descriptor that have neither `to` nor `from`, which its own verifier refuses
