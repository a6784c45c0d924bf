! Generated from seed 110008 of the profile fortran. Cause: aggregate, common block, global.
module m
  implicit none
  integer(4) :: v17(2)
  integer(8) :: v17_before
  common /v17_block/ v17_before, v17
  integer :: expected(2) = [6, -1], checks = 0, wrong = 0
contains
  subroutine check(seen)
    integer(8) :: seen
    checks = min(checks + 1, 2)
    if (seen == expected(checks)) return
    print '(3(a, i0))', 'check ', checks, ' saw ', seen, ', not ', expected(checks)
    wrong = 1
  end subroutine
  subroutine digest(cells)
    integer(8) :: cells(:), i
    call check(mod(sum([(i * cells(i), i = 1, size(cells))]), 1000003_8))
  end subroutine
end module
program main
  use m
  implicit none
  v17 = [2, 3]
  !$omp target
    v17(2) = 2
  !$omp end target
  call digest([int(v17, 8)])
  if (wrong /= 0 .or. checks /= 1) stop 1, quiet=.true.
end program
!@ devices: nvptx64
!@ launches: 1
