// Sends complete without a receive until the receiver's budget is spent, then wait; and that does not stop other senders.
// ranks: 3
// mpirun: --mca unexpected_limit 1M
#include "../traffic.h"

enum { SIZE = 65536, FLOOD = 200 };

int main(void) {
    MPI_Init(NULL, NULL);
    int rank = world_rank(), sent = 0, done = 1;
    char *buffer = filled(SIZE, 1);
    MPI_Request request;
    if (rank == 1) {
        for (; sent < FLOOD && done; sent++) {
            MPI_Isend(buffer, SIZE, MPI_BYTE, 0, 0, WORLD, &request);
            /* Once this is answered, the receiver has seen the message and we have seen any throttle. */
            MPI_Ssend(&sent, 1, MPI_INT, 0, 1, WORLD);
            MPI_Test(&request, &done, MPI_STATUS_IGNORE);
        }
        CHECK_EQ(sent, 17); /* 16 of them pass 1 MiB */
        MPI_Send(NULL, 0, MPI_INT, 0, 2, WORLD);
    } else if (rank == 0) {
        for (MPI_Status status = {0}; status.MPI_TAG != 2;) {
            for (done = 0; !done;) MPI_Iprobe(1, status.MPI_TAG = status.MPI_TAG == 1 ? 2 : 1, WORLD, &done, MPI_STATUS_IGNORE);
            MPI_Recv(&sent, 1, MPI_INT, 1, status.MPI_TAG, WORLD, MPI_STATUS_IGNORE);
        }
    }
    MPI_Barrier(WORLD);
    if (rank == 2) MPI_Send(buffer, SIZE, MPI_BYTE, 0, 0, WORLD);
    MPI_Barrier(WORLD);
    if (rank == 1) MPI_Wait(&request, MPI_STATUS_IGNORE);
    for (int left = sent + 2; left > 0 && rank == 0; left--) {
        MPI_Recv(memset(buffer, 0, SIZE), SIZE, MPI_BYTE, MPI_ANY_SOURCE, 0, WORLD, MPI_STATUS_IGNORE);
        verify(buffer, SIZE, 1);
    }
    /* With the backlog gone, sends are buffered again. */
    MPI_Barrier(WORLD);
    if (rank == 0) MPI_Send(NULL, 0, MPI_INT, 1, 3, WORLD);
    if (rank == 1) MPI_Recv(NULL, 0, MPI_INT, 0, 3, WORLD, MPI_STATUS_IGNORE), MPI_Send(buffer, SIZE, MPI_BYTE, 0, 0, WORLD);
    MPI_Barrier(WORLD);
    if (rank == 0) MPI_Recv(buffer, SIZE, MPI_BYTE, 1, 0, WORLD, MPI_STATUS_IGNORE);
    MPI_Finalize();
}
