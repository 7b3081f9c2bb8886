! The mpi module: callbacks, attributes and allocated memory.
module callbacks
  use mpi
  implicit none
  integer :: seen_code = 0
contains
  subroutine add_state(old, key, state, value, copy, flag, ierror)
    integer :: old, key, ierror
    integer(MPI_ADDRESS_KIND) :: state, value, copy
    logical :: flag
    copy = value + state
    flag = old == MPI_REAL
    ierror = MPI_SUCCESS
  end subroutine

  subroutine append_digit(left, right, count, type)
    integer :: count, type, left(count), right(count)
    if (type /= MPI_INTEGER) stop 10
    right = 10 * left + right
  end subroutine

  subroutine remember(comm, code)
    integer :: comm, code
    if (comm == MPI_COMM_WORLD) seen_code = code
  end subroutine
end module

program use_mpi
  use, intrinsic :: iso_c_binding
  use callbacks
  implicit none
  integer :: rank, key, copy, op, digits, handler, size, ierror
  integer(MPI_ADDRESS_KIND) :: value, state
  logical :: found
  type(c_ptr) :: memory
  real, pointer :: array(:)

  call MPI_Init(ierror)
  call MPI_Comm_rank(comm=MPI_COMM_WORLD, rank=rank, ierror=ierror)

  call MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, value, found, ierror)
  if (.not. found .or. value /= huge(rank)) stop 1
  state = 2_MPI_ADDRESS_KIND**40
  call MPI_Type_create_keyval(add_state, MPI_TYPE_NULL_DELETE_FN, key, state, ierror)
  call MPI_Type_set_attr(MPI_REAL, key, -1_MPI_ADDRESS_KIND, ierror)
  call MPI_Type_dup(MPI_REAL, copy, ierror)
  call MPI_Type_get_attr(copy, key, value, found, ierror)
  if (.not. found .or. value /= state - 1) stop 2
  call MPI_Type_free(copy, ierror)

  call MPI_Op_create(append_digit, .false., op, ierror)
  call MPI_Allreduce(rank + 1, digits, 1, MPI_INTEGER, op, MPI_COMM_WORLD, ierror)
  if (digits /= 12) stop 3

  call MPI_Comm_create_errhandler(remember, handler, ierror)
  call MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler, ierror)
  call MPI_Bcast(digits, 1, MPI_INTEGER, 2, MPI_COMM_WORLD, ierror)
  if (seen_code /= MPI_ERR_ROOT) stop 4

  call MPI_Alloc_mem(400_MPI_ADDRESS_KIND, MPI_INFO_NULL, memory, ierror)
  call c_f_pointer(memory, array, [100])
  array = 1
  call MPI_Sizeof(array, size, ierror)
  call MPI_Free_mem(array, ierror)
  if (size /= 4 .or. ierror /= MPI_SUCCESS) stop 5
  call MPI_Finalize(ierror)
end program
