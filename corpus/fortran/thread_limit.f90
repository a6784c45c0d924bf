! `thread_limit` caps `num_threads`, also when both are known only at run time.
program main
  use omp_lib, only: omp_get_num_threads
  integer :: i, limit, wanted, threads(8)
  limit = command_argument_count() + 1
  wanted = limit + 9
  !$omp target teams distribute parallel do thread_limit(limit) num_threads(wanted) map(from: threads)
  do i = 1, 8
    threads(i) = omp_get_num_threads()
  end do
  if (any(threads > limit)) stop 1
end program

!@ [gpu] launches: 1
!@ [gpu] known: reference miscomputes
!@ because: the host launches `num_threads` threads
! From OpenMP 5.1 on, the clause applies to `target` too, and flang honours it there.
!@ flags: -fopenmp-version=45
