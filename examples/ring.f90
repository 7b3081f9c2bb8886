! Passes a number around a ring of ranks. Each adds its own rank to it.
program ring
  use mpi_f08
  implicit none
  integer :: rank, size, total

  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  call MPI_Comm_size(MPI_COMM_WORLD, size)

  total = 0
  if (rank > 0) call MPI_Recv(total, 1, MPI_INTEGER, rank - 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE)
  total = total + rank
  call MPI_Send(total, 1, MPI_INTEGER, mod(rank + 1, size), 0, MPI_COMM_WORLD)
  if (rank == 0) then
    call MPI_Recv(total, 1, MPI_INTEGER, size - 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE)
    print '(a, i0, a, i0)', 'The sum of ', size, ' ranks is ', total
  end if

  call MPI_Finalize()
end program
