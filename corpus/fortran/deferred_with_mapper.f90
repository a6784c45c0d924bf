! A deferred region maps an allocatable of derived type, which gets an implicit mapper.
!@ [nvptx64] launches: 1
program main
  implicit none
  type Box
    integer :: value
  end type
  type(Box), allocatable :: own
  allocate(own)
  own%value = 3
  !$omp target map(tofrom : own) nowait
  own%value = 4
  !$omp end target
  !$omp taskwait
  if (own%value /= 4) stop 1
end program
!@ audit: member-bounds
!@ [nvptx64] known: reference miscomputes
!@ because: the task's copy of the mappers overwrites its copy of the sizes
