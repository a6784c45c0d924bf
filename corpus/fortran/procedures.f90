! The parents of regions in an external, a module and an internal procedure.
module shapes
contains
  subroutine grow(side)
    integer :: side
    !$omp target map(tofrom: side)
    side = side + 1
    !$omp end target
  end subroutine
end module

subroutine outer(v)
  integer :: v
  !$omp target map(tofrom: v)
  v = v * 2
  !$omp end target
  call inner(v)
contains
  subroutine inner(w)
    integer :: w
    !$omp target map(tofrom: w)
    w = w - 3
    !$omp end target
  end subroutine
end subroutine

program main
  use shapes
  integer :: v = 4
  call grow(v)
  call outer(v)
  if (v /= 7) stop 1
end program

!@ [gpu] launches: 3

! CONTRACT-DAG: device kernel __omp_offloading_D_F__QMshapesPgrow_l6 linkage = weak_odr
! CONTRACT-DAG: device kernel __omp_offloading_D_F_outer__l14 linkage = weak_odr
! CONTRACT-DAG: device kernel __omp_offloading_D_F__QFouterPinner_l21 linkage = weak_odr
