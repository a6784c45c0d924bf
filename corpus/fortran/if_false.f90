! Unlike clang, flang gives `if(.false.)` a row, a record and a kernel. Only the launch is missing.
subroutine never(v)
  integer :: v
  !$omp target if(.false.) map(tofrom: v)
  v = v + 1
  !$omp end target
end subroutine
