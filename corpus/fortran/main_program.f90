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

!@ launches: 1
!@ [x86_64] known: reference does not link
!@ because: flang gives a CPU kernel the GPU's `__kmpc_target_init`, which no CPU runtime has

! CONTRACT-DAG: host entry __omp_offloading_D_F__QQmain_l6 size = 0{{$}}
! CONTRACT-DAG: host launch __omp_offloading_D_F__QQmain_l6 map-types = from+param{{$}}
! CONTRACT-DAG: device kernel __omp_offloading_D_F__QQmain_l6 parameters = ptr, ptr{{$}}
! CONTRACT-DAG: device kernel __omp_offloading_D_F__QQmain_l6 visibility = protected
