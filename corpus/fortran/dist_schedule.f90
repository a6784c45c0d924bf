! Each team gets chunks of four iterations in turn.
program main
  use omp_lib, only: omp_get_team_num
  integer :: i, teams(16)
  !$omp target teams distribute num_teams(2) dist_schedule(static, 4) map(from: teams)
  do i = 1, 16
    teams(i) = omp_get_team_num()
  end do
  if (any(teams /= [(mod(i / 4, 2), i = 0, 15)])) stop 1
end program

!@ [gpu] launches: 1
!@ [gpu] known: reference miscomputes
!@ because: the kernel passes 0 to the runtime in place of the chunk size
