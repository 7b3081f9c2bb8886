// Short messages that are sent in a row arrive although their sender leaves MPI, for a while or for good.
// mpirun: --mca btl tcp,self --mca btl_tcp_if_include lo
#include "../traffic.h"

static void burst(int count) {
    for (int i = 0, got; i < count; i++)
        if (world_rank() == 0) {
            MPI_Send(&i, 1, MPI_INT, 1, 0, WORLD);
        } else {
            MPI_Recv(&got, 1, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE);
            CHECK_EQ(got, i);
        }
}

int main(void) {
    MPI_Session session;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Init(NULL, NULL);
    for (int count = 2; count < 5000; count *= 3) {
        burst(count);
        if (world_rank() == 0) await_flag("received");
        else raise_flag("received");
        MPI_Barrier(WORLD);
    }
    MPI_Group group;
    MPI_Comm comm;
    MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
    MPI_Comm_create_from_group(group, "bursts", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    int rank = world_rank();
    MPI_Finalize();

    /* Ending a session needs no barrier, so the sender may be gone before anything is received. */
    char *buffer = malloc(3000);
    if (rank == 1) usleep(100000);
    for (int i = 0; i < 2000; i++)
        if (rank == 0) {
            MPI_Send(fill(buffer, i, i), i, MPI_BYTE, 1, 0, comm);
        } else {
            MPI_Recv(buffer, i, MPI_BYTE, 0, 0, comm, MPI_STATUS_IGNORE);
            verify(buffer, i, i);
        }
    MPI_Comm_free(&comm);
    MPI_Group_free(&group);
    MPI_Session_finalize(&session);
}
