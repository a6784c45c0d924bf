! The second worksharing loop reads what other threads wrote in the first, which ends in a barrier.
!@ [gpu] launches: 1
program mirror
  implicit none
  integer :: left(96), right(96), k
  left = 0
  right = 0
  !$omp target map(tofrom: left, right)
  !$omp parallel
  !$omp do
  do k = 1, 96
    left(k) = k
  end do
  !$omp do
  do k = 1, 96
    right(k) = left(97 - k)
  end do
  !$omp end parallel
  !$omp end target
  if (right(1) /= 96 .or. right(96) /= 1) stop 1
end program

!@ [gpu] known: reference miscomputes
!@ because: the kernel has no barrier after a worksharing loop
!@ audit: lost-barrier
