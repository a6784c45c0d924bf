! Strings of fixed and of assumed length.
subroutine initial(text)
  character(*) :: text
  character(8) :: fixed
  fixed = 'offload'
  !$omp target map(to: fixed) map(tofrom: text)
  text(1:1) = fixed(1:1)
  !$omp end target
end subroutine

program main
  character(3) :: word = 'air'
  call initial(word)
  if (word /= 'oir') stop 1
end program

!@ [gpu] launches: 1

! CONTRACT-DAG: host launch __omp_offloading_D_F_initial__l6 sizes = 8, dynamic
