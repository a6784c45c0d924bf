! A region has its own subprogram, to which an automatic array and its extent are scoped.
!@ flags: -g
subroutine traced(n, r)
  integer :: n, r
  integer :: work(n)
  work = 1
  !$omp target map(to: work) map(from: r)
  r = work(n)
  !$omp end target
end subroutine
