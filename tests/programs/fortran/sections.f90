! Array sections in mpi_f08, also in nonblocking calls, and large counts.
program sections
  use mpi_f08
  implicit none
  integer, asynchronous :: a(6, 6), b(6, 6)
  integer :: expected(6, 6), rank, i, code
  integer(MPI_COUNT_KIND) :: size
  type(MPI_Request) :: requests(2)
  type(MPI_Datatype) :: type

  if (.not. MPI_SUBARRAYS_SUPPORTED) stop 1
  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  a = reshape([(i, i = 1, 36)], [6, 6])

  call start_again()
  call MPI_Irecv(b(6:1:-2, 2:3), 6, MPI_INTEGER, 1 - rank, 0, MPI_COMM_WORLD, requests(1))
  call MPI_Isend(a(2, :), 6_MPI_COUNT_KIND, MPI_INTEGER, 1 - rank, 0, MPI_COMM_WORLD, requests(2))
  call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE)
  expected(6:1:-2, 2:3) = reshape(a(2, :), [3, 2])
  if (any(b /= expected)) stop 2

  ! A datatype with gaps counts in the section's elements.
  call start_again()
  call MPI_Type_vector(3, 1, 2, MPI_INTEGER, type)
  call MPI_Type_commit(type)
  call MPI_Sendrecv(a(3, :), 1, type, 0, 0, b(1, 2:4), 3, MPI_INTEGER, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE)
  expected(1, 2:4) = a(3, 1:5:2)
  if (any(b /= expected)) stop 3

  call start_again()
  call MPI_Iallreduce(a(1, :), b(2:3, 1:5:2), 6, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, requests(1))
  call MPI_Wait(requests(1), MPI_STATUS_IGNORE)
  expected(2:3, 1:5:2) = 2 * reshape(a(1, :), [2, 3])
  if (any(b /= expected)) stop 4

  call start_again()
  call MPI_Allgatherv(a(rank + 1, 1:2), 2, MPI_INTEGER, b(4, :), [2, 2], [4, 1], MPI_INTEGER, MPI_COMM_WORLD)
  expected(4, 5:6) = a(1, 1:2)
  expected(4, 2:3) = a(2, 1:2)
  if (any(b /= expected)) stop 5

  call start_again()
  call MPI_Reduce_local(a(5, :), b(6, :), 6, MPI_INTEGER, MPI_MAX)
  expected(6, :) = a(5, :)
  if (any(b /= expected)) stop 6

  call MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN)
  call MPI_Send(a(1, :), 7, MPI_INTEGER, rank, 0, MPI_COMM_WORLD, code)
  if (code /= MPI_ERR_COUNT) stop 7

  call MPI_Type_contiguous(2_MPI_COUNT_KIND**33, MPI_BYTE, type)
  call MPI_Type_size(type, size)
  if (size /= 2_MPI_COUNT_KIND**33) stop 8
  call MPI_Finalize()

contains

  subroutine start_again()
    b = 0
    expected = 0
  end subroutine
end program
