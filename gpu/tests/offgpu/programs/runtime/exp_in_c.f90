! flang 22 cannot compile `exp` for a GPU, so this calls a function in C.
program p
  implicit none
  interface
    pure real(8) function device_exp(x) bind(c)
      !$omp declare target
      real(8), value :: x
    end function
  end interface
  real(8) :: x
  x = 2
  !$omp target map(x)
  x = device_exp(x)
  !$omp end target
  print '(f0.3)', x
end program
