/* A revocation ends what every member waits for, and needs no flag. Agreeing and shrinking still work. */
// ranks: 1 2 5
// mpirun:
// mpirun: --with-ft ulfm
#include "fault.h"

static char data[4 << 20];

int main(void) {
    MPI_Comm comm, shrunk[2];
    MPI_Request requests[3];
    int flag, sum;
    MPI_Init(NULL, NULL);
    return_errors();
    int rank = world_rank(), size = world_size();
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    /* A busy communicator's collectives meet in shared memory. */
    for (int i = 0; i < 100; i++) MPI_Barrier(comm);
    MPI_Irecv(&sum, 1, MPI_INT, MPI_ANY_SOURCE, 1, comm, &requests[0]);
    MPI_Isend(data, sizeof data, MPI_CHAR, (rank + 1) % size, 2, comm, &requests[1]);
    MPIX_Comm_is_revoked(comm, &flag);
    CHECK(!flag);
    MPI_Barrier(MPI_COMM_WORLD);

    if (rank == 0) CHECK_OK(MPIX_Comm_revoke(comm));
    if (rank % 2 == 0) CHECK_ERROR(MPI_Barrier(comm), MPIX_ERR_REVOKED);
    else CHECK_ERROR(MPI_Probe(0, 3, comm, MPI_STATUS_IGNORE), MPIX_ERR_REVOKED);
    for (int i = 0; i < 2; i++) CHECK_ERROR(MPI_Wait(&requests[i], MPI_STATUS_IGNORE), MPIX_ERR_REVOKED);
    CHECK_ERROR(MPI_Send(data, 1, MPI_CHAR, 0, 0, comm), MPIX_ERR_REVOKED);
    MPIX_Comm_is_revoked(comm, &flag);
    CHECK(flag);

    int flags[2] = {~(1 << rank), rank == size - 1 ? 5 : 7};
    MPIX_Comm_iagree(comm, &flags[0], &requests[0]);
    MPIX_Comm_ishrink(comm, &shrunk[0], &requests[1]);
    MPIX_Comm_iagree(comm, &flags[1], &requests[2]);
    CHECK_OK(MPIX_Comm_shrink(comm, &shrunk[1]));
    CHECK_OK(MPI_Waitall(3, requests, MPI_STATUSES_IGNORE));
    CHECK_EQ(flags[0], ~((1 << size) - 1));
    CHECK_EQ(flags[1], 5);
    for (int i = 0; i < 2; i++) {
        CHECK_OK(MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, shrunk[i]));
        CHECK_EQ(sum, size * (size - 1) / 2);
        MPI_Comm_free(&shrunk[i]);
    }
    CHECK_OK(MPI_Comm_free(&comm));
    if (rank == 0) MPIX_Comm_revoke(MPI_COMM_WORLD);
    CHECK_OK(MPI_Finalize());
}
