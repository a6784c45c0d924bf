! The same as kernels.c, for three kernels on allocatable arrays.
program kernels
  implicit none
  character(32) :: name, word
  real(8), allocatable :: a(:,:), b(:,:), c(:,:)
  real(8) :: seconds, total
  integer :: n, side, rounds, round, i, j, k
  integer(8) :: start, finish, rate

  call get_command_argument(1, name)
  call get_command_argument(2, word)
  read (word, *) n
  call get_command_argument(3, word)
  read (word, *) rounds
  side = int(sqrt(real(n)))
  if (name == 'matrix') side = side / 4
  allocate (a(side, side), b(side, side), c(side, side))
  do j = 1, side
    do i = 1, side
      a(i, j) = 0
      b(i, j) = mod(7 * i + 13 * j, 101) / 101d0
      c(i, j) = mod(11 * i + 3 * j, 97) / 97d0
    end do
  end do

  total = 0
  !$omp target data map(a) map(to: b, c)
  do round = 1, rounds
    call system_clock(start, rate)
    select case (name)
    case ('stencil')
      !$omp target teams distribute parallel do collapse(2)
      do j = 2, side - 1
        do i = 2, side - 1
          a(i, j) = 0.2d0 * (b(i, j) + b(i - 1, j) + b(i + 1, j) + b(i, j - 1) + b(i, j + 1))
        end do
      end do
    case ('matrix')
      !$omp target teams distribute parallel do collapse(2)
      do j = 1, side
        do i = 1, side
          a(i, j) = 0
          do k = 1, side
            a(i, j) = a(i, j) + b(i, k) * c(k, j)
          end do
        end do
      end do
    case ('reduction')
      total = 0
      !$omp target teams distribute parallel do collapse(2) reduction(+: total)
      do j = 1, side
        do i = 1, side
          total = total + b(i, j) * c(i, j)
        end do
      end do
    end select
    call system_clock(finish)
    if (round <= 2) seconds = huge(seconds)
    seconds = min(seconds, real(finish - start, 8) / rate)
  end do
  !$omp end target data
  print '(f12.9, es18.9)', seconds, total + sum(a)
end program
