! Part of one column of a pointer of rank three is mapped.
program main
  integer, pointer :: cube(:, :, :)
  integer :: got
  allocate(cube(5, 6, 7))
  cube = 0
  cube(2, 3, 4) = 42
  !$omp target map(to: cube(2:4, 3, 4)) map(from: got)
  got = cube(2, 3, 4)
  !$omp end target
  if (got /= 42) stop 1
end program

!@ [gpu] launches: 1
!@ [gpu] known: reference faults out-of-bounds
!@ [gpu] known: run memory out-of-bounds
!@ because: the host computes a wrong start for the section
