! The mpi_f08 module, without array sections: typed handles and statuses, and no ierror.
program use_mpi_f08
  use mpi_f08
  implicit none
  type(MPI_Request) :: requests(2)
  type(MPI_Status) :: statuses(2)
  type(MPI_Datatype) :: pair
  integer :: rank, count, length
  real(8), asynchronous :: mine(2), theirs(2)
  character(len=MPI_MAX_OBJECT_NAME) :: name

  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  call MPI_Type_contiguous(2, MPI_REAL8, pair)
  call MPI_Type_commit(pair)
  mine = rank
  call MPI_Irecv(theirs, 1, pair, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, requests(1))
  call MPI_Isend(mine, 2, MPI_REAL8, 1 - rank, 5, MPI_COMM_WORLD, requests(2))
  call MPI_Waitall(2, requests, statuses)
  call MPI_F_sync_reg(theirs)
  call MPI_Get_count(statuses(1), MPI_REAL8, count)
  if (any(theirs /= 1 - rank) .or. count /= 2) stop 1
  if (statuses(1)%MPI_SOURCE /= 1 - rank .or. statuses(1)%MPI_TAG /= 5) stop 2
  if (requests(1) /= MPI_REQUEST_NULL .or. pair == MPI_DATATYPE_NULL) stop 3
  call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE)
  call MPI_Allreduce(MPI_IN_PLACE, mine, 2, MPI_REAL8, MPI_MAX, MPI_COMM_WORLD)
  if (any(mine /= 1)) stop 4
  call MPI_Type_set_name(pair, ' a pair  ')
  call MPI_Type_get_name(pair, name, length)
  if (name /= ' a pair' .or. length /= 7) stop 5
  call MPI_Finalize()
end program
