! Without an argument it is sound. Each argument chooses a use of an array that flang's runtime makes,
! and a comment has its report.
program intrinsics
  real(8), allocatable :: a(:, :), b(:, :), v(:), half(:), part(:), wide(:, :)
  integer, allocatable :: k(:, :)
  character(20) :: use
  namelist /state/ k
  call get_command_argument(1, use)
  allocate (a(4, 4), k(4, 4), half(8), part(8), wide(2, 1000))
  wide = 0
  a = 0
  k = 0
  part = 0
  !$omp target enter data map(to: a, k, part, wide)
  !$omp target map(from: half)
  do i = 1, 4
    do j = 1, 4
      a(i, j) = i + j
      k(i, j) = i
    end do
    half(i) = i
    part(i + 4) = part(i + 4) + 1
  end do
  wide(2, 1) = 1
  wide(1, 901) = 1
  !$omp end target
  !$omp target exit data map(from: part(1:4))

  print *, size(a), lbound(a), shape(a), allocated(a), is_contiguous(a)
  print *, sum(half(1:4)), sum(half, [(i <= 4, i=1, 8)])
  print *, sum(a, .false.), pack(wide(:, 1), [.true., .false.])
  call show(wide(1, 1:4))
  open (10, status='scratch', form='unformatted')
  write (10) half

  if (use == 'print-unwritten') print *, half ! error[uninitialized]
  if (use == 'sum-unwritten') print *, sum(half) ! error[uninitialized]
  if (use == 'lost-in-part') print *, part(8) ! error[unread-result]
  if (use == 'write') write (10) a ! error[stale-host-copy]
  if (use == 'namelist') write (*, state) ! error[stale-host-copy]
  if (use == 'maxloc') print *, maxloc(a) ! error[stale-host-copy]
  if (use == 'minloc') print *, minloc(a, dim=1) ! error[stale-host-copy]
  if (use == 'findloc') print *, findloc(a, 3d0) ! error[stale-host-copy]
  if (use == 'maxval') print *, maxval(a, dim=2) ! error[stale-host-copy]
  if (use == 'norm2') print *, norm2(a) ! error[stale-host-copy]
  if (use == 'iany') print *, iany(k) ! error[stale-host-copy]
  if (use == 'iparity') print *, iparity(k, dim=1) ! error[stale-host-copy]
  if (use == 'matmul') print *, matmul(a, a) ! error[stale-host-copy]
  if (use == 'dot_product') print *, dot_product(half(1:4), a(:, 1)) ! error[stale-host-copy]
  if (use == 'transpose') print *, transpose(a) ! error[stale-host-copy]
  if (use == 'reshape') print *, reshape(a, [2, 8]) ! error[stale-host-copy]
  if (use == 'cshift') print *, cshift(a, 1) ! error[stale-host-copy]
  if (use == 'eoshift') print *, eoshift(a(:, 1), 1) ! error[stale-host-copy]
  if (use == 'spread') print *, spread(a, 1, 2) ! error[stale-host-copy]
  if (use == 'transfer') print *, transfer(a, [1]) ! error[stale-host-copy]
  if (use == 'source') allocate (b, source=a) ! error[stale-host-copy]
  if (use == 'constructor') v = [a, 1d0] ! error[stale-host-copy]
  if (use == 'pack') print *, pack(a, .true.) ! error[stale-host-copy]
  if (use == 'mask') print *, sum(a(:, 1), half(1:4) > 2) ! error[stale-host-copy]
  if (use == 'late-copy-in') call show(wide(1, 1::300)) ! warning[stale-host-copy]
  if (use == 'copy-in') call show(a(1, :)) ! warning[stale-host-copy]
  !$omp target exit data map(from: a, k, wide)
contains
  subroutine show(row)
    real(8) :: row(4)
    print *, row(1)
  end subroutine
end program
