! A region in the main program, whose parent is `_QQmain`.
program main
  implicit none
  integer :: r
  r = 0
  !$omp target map(from: r)
  r = 2
  !$omp end target
  if (r /= 2) stop 1
end program

! CONTRACT-DAG: host entry __omp_offloading_D_F__QQmain_l6 size = 0{{$}}
! CONTRACT-DAG: host launch __omp_offloading_D_F__QQmain_l6 map-types = from+param{{$}}
! CONTRACT-DAG: device kernel __omp_offloading_D_F__QQmain_l6 parameters = ptr, ptr{{$}}
! CONTRACT-DAG: device kernel __omp_offloading_D_F__QQmain_l6 visibility = protected
