/* Rankwire: the header in which programs written for Open MPI look for extensions. mpi.h declares the MPIX_ calls. */
#ifndef RANKWIRE_MPI_EXT_H
#define RANKWIRE_MPI_EXT_H

#include <mpi.h>

#define MPIX_CUDA_AWARE_SUPPORT 0
#define MPIX_ROCM_AWARE_SUPPORT 0

/* Fault tolerance, under Open MPI's names. MPI_FT is the key of an attribute that says whether it is on. */
#define OMPI_HAVE_MPI_EXT_FTMPI 1
#define MPI_FT MPIX_FT
#define MPI_ERR_PROC_FAILED MPIX_ERR_PROC_FAILED
#define MPI_ERR_PROC_FAILED_PENDING MPIX_ERR_PROC_FAILED_PENDING
#define MPI_ERR_REVOKED MPIX_ERR_REVOKED

#endif
