! The extent of an automatic array is passed to the kernel beside it.
subroutine total(n, r)
  integer :: n, r
  integer :: work(n)
  work = 1
  !$omp target map(to: work) map(from: r)
  r = work(n)
  !$omp end target
end subroutine
