! Rankwire: what the mpi and mpi_f08 modules share. mpifort compiles it for your compiler.
module mpi_base
  use, intrinsic :: iso_c_binding, only: c_int
  implicit none
  private :: c_int

@CONSTANTS@

  type, bind(c) :: MPI_Status
    integer(c_int) :: MPI_SOURCE, MPI_TAG, MPI_ERROR
    integer(c_int) :: MPI_internal(MPI_STATUS_SIZE - 3)
  end type

@TYPES@

  interface
    subroutine MPI_F_sync_reg(buf)
@BUFFER@
    end subroutine
  end interface

contains

@PROCEDURES@
end module
