! Strings of fixed and of assumed length.
subroutine initial(text)
  character(*) :: text
  character(8) :: fixed
  fixed = 'offload'
  !$omp target map(to: fixed) map(tofrom: text)
  text(1:1) = fixed(1:1)
  !$omp end target
end subroutine
