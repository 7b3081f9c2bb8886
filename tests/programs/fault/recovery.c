/* Collectives notice a dead member, and the survivors agree and shrink, also across an intercommunicator. */
// ranks: 4 7
// mpirun: --with-ft ulfm
#include "fault.h"

int main(void) {
    MPI_Comm side, inter, shrunk, other;
    MPI_Group group;
    MPI_Request barrier;
    int flag, count;
    MPI_Init(NULL, NULL);
    return_errors();
    int rank = world_rank(), size = world_size();
    int *enabled;
    MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_FT, &enabled, &flag);
    CHECK(flag && *enabled);
    MPI_Comm_split(MPI_COMM_WORLD, rank % 2, rank, &side);
    MPI_Intercomm_create(side, 0, MPI_COMM_WORLD, 1 - rank % 2, 0, &inter);
    for (int i = 0; i < 100; i++) MPI_Allreduce(&rank, &count, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    /* Nobody dies while another is still in one of those. */
    CHECK_OK(MPIX_Comm_agree(MPI_COMM_WORLD, &(int){0}));
    if (rank == 0) die();

    MPI_Ibarrier(inter, &barrier);
    CHECK_ERROR(MPI_Allreduce(&rank, &count, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD), MPIX_ERR_PROC_FAILED);
    CHECK_ERROR(MPI_Wait(&barrier, MPI_STATUS_IGNORE), MPIX_ERR_PROC_FAILED);
    CHECK_ERROR(MPI_Comm_dup(MPI_COMM_WORLD, &other), MPIX_ERR_PROC_FAILED);
    MPI_Comm_group(MPI_COMM_WORLD, &group);
    CHECK_ERROR(MPI_Comm_create_group(MPI_COMM_WORLD, group, 0, &other), MPIX_ERR_PROC_FAILED);
    CHECK_ERROR(MPI_Barrier(side), rank % 2 ? MPI_SUCCESS : MPIX_ERR_PROC_FAILED);

    /* The failure is an error everywhere until everybody has acknowledged it. */
    if (rank != 2) MPIX_Comm_failure_ack(MPI_COMM_WORLD);
    flag = ~(1 << rank);
    CHECK_ERROR(MPIX_Comm_agree(MPI_COMM_WORLD, &flag), MPIX_ERR_PROC_FAILED);
    CHECK_EQ(flag, ~((1 << size) - 2));
    MPIX_Comm_failure_ack(MPI_COMM_WORLD);
    CHECK_OK(MPIX_Comm_agree(MPI_COMM_WORLD, &flag));

    CHECK_OK(MPIX_Comm_shrink(MPI_COMM_WORLD, &shrunk));
    MPI_Comm_rank(shrunk, &count);
    CHECK(count == rank - 1 && size_of(shrunk) == size - 1);
    MPI_Comm_group(shrunk, &group);
    CHECK_OK(MPI_Comm_create_group(MPI_COMM_WORLD, group, 0, &other));
    CHECK_OK(MPI_Barrier(other));

    flag = rank % 2 ? 6 : 3;
    CHECK_ERROR(MPIX_Comm_agree(inter, &flag), MPIX_ERR_PROC_FAILED);
    CHECK_EQ(flag, rank % 2 ? 3 : 6);
    CHECK_OK(MPIX_Comm_shrink(inter, &shrunk));
    CHECK_OK(MPI_Allreduce(&(int){1}, &count, 1, MPI_INT, MPI_SUM, shrunk));
    CHECK_EQ(count, rank % 2 ? (size - 1) / 2 : size / 2);
    CHECK_OK(MPI_Finalize());
}
