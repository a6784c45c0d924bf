! A declare-target function is defined on the device. One that no region reaches is not.
module maths
contains
  integer function twice(v)
    !$omp declare target
    integer, value :: v
    twice = 2 * v
  end function

  integer function host_only(v)
    integer, value :: v
    host_only = v
  end function

  subroutine apply(v)
    integer :: v
    !$omp target map(tofrom: v)
    v = twice(v)
    !$omp end target
  end subroutine
end module

program main
  use maths
  integer :: v = 21
  call apply(v)
  if (v /= 42) stop 1
end program

!@ [gpu] launches: 1

! CONTRACT-DAG: device kernel __omp_offloading_D_F__QMmathsPapply_l17 reaches = _QMmathsPtwice{{$}}
! DEVICE-NOT: host_only
