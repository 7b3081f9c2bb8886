! ranks: 3
! Fixed form with mpif.h: mixed buffer types, sentinels and strings.
      program header
      implicit none
      include 'mpif.h'
      integer rank, total, info, length, type, ierror
      integer status(MPI_STATUS_SIZE), requests(2), which
      integer(MPI_ADDRESS_KIND) address(1)
      integer number
      common /shared/ number
      double precision x
      character*12 value
      logical found

      call MPI_INIT(ierror)
      call MPI_COMM_RANK(MPI_COMM_WORLD, rank, ierror)
      total = rank + 1
      call MPI_ALLREDUCE(MPI_IN_PLACE, total, 1, MPI_INTEGER, MPI_SUM,
     &     MPI_COMM_WORLD, ierror)
      if (total .ne. 6) stop 1
      x = rank
      call MPI_BCAST(x, 1, MPI_DOUBLE_PRECISION, 2, MPI_COMM_WORLD,
     &     ierror)
      if (x .ne. 2) stop 2

      number = rank
      call MPI_GET_ADDRESS(number, address(1), ierror)
      call MPI_TYPE_CREATE_HINDEXED_BLOCK(1, 1, address, MPI_INTEGER,
     &     type, ierror)
      call MPI_TYPE_COMMIT(type, ierror)
      call MPI_BCAST(MPI_BOTTOM, 1, type, 1, MPI_COMM_WORLD, ierror)
      if (number .ne. 1) stop 3

      requests(1) = MPI_REQUEST_NULL
      call MPI_IRECV(x, 1, MPI_DOUBLE_PRECISION, MPI_ANY_SOURCE,
     &     MPI_ANY_TAG, MPI_COMM_SELF, requests(2), ierror)
      call MPI_SEND(4d0, 1, MPI_DOUBLE_PRECISION, 0, 7, MPI_COMM_SELF,
     &     ierror)
      call MPI_WAITANY(2, requests, which, status, ierror)
      if (which .ne. 2 .or. status(MPI_TAG) .ne. 7) stop 4
      call MPI_WAITANY(2, requests, which, MPI_STATUS_IGNORE, ierror)
      if (which .ne. MPI_UNDEFINED) stop 5
      if (MPI_STATUS_IGNORE(MPI_TAG) .ne. 0) stop 6

      call MPI_INFO_CREATE(info, ierror)
      call MPI_INFO_SET(info, ' key ', '  two words  ', ierror)
      value = 'xxxxxxxxxxxx'
      call MPI_INFO_GET(info, 'key', 12, value, found, ierror)
      if (.not. found .or. value .ne. 'two words') stop 7
      call MPI_INFO_GET_VALUELEN(info, 'key', length, found, ierror)
      if (length .ne. 9) stop 8

      call MPI_COMM_SET_ERRHANDLER(MPI_COMM_WORLD, MPI_ERRORS_RETURN,
     &     ierror)
      call MPI_SEND(x, 1, MPI_REAL, 3, 0, MPI_COMM_WORLD, ierror)
      call MPI_ERROR_CLASS(ierror, which, length)
      if (which .ne. MPI_ERR_RANK .or. MPI_WTICK() .le. 0) stop 9
      call MPI_FINALIZE(ierror)
      end
