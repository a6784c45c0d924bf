! A character is no scalar to OpenMP, so it is mapped in both directions.
program main
  character :: letter
  letter = 'a'
  !$omp target
  letter = 'b'
  !$omp end target
  if (letter /= 'b') stop 1
end program

!@ [gpu] launches: 1
!@ [gpu] known: reference miscomputes
!@ because: the character is not copied back
