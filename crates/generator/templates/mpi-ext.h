/* Rankwire: the header in which programs written for Open MPI look for extensions. mpi.h declares the MPIX_ calls. */
#ifndef RANKWIRE_MPI_EXT_H
#define RANKWIRE_MPI_EXT_H

#include <mpi.h>

#define MPIX_CUDA_AWARE_SUPPORT 0
#define MPIX_ROCM_AWARE_SUPPORT 0

#endif
