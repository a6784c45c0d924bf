! Prints "turns 40" and exits 0; critical orders the threads of one team.
program turnstile
  implicit none
  integer :: turns, k
  turns = 0
  !$omp target parallel do map(tofrom: turns)
  do k = 1, 40
    !$omp critical
    turns = turns + 1
    !$omp end critical
  end do
  print '(a,i0)', 'turns ', turns
  if (turns /= 40) stop 1
end program
