// The barriers before the last run on shared boards, which carry no packets.
// ranks: 5
// compile: -g
// fails: rank 0: in MPI_Waitall at missed_collective.c:21, waiting to receive from rank 2, any tag, on MPI_COMM_WORLD
// fails: ranks 1-4: in MPI_Barrier at missed_collective.c:23, on MPI_COMM_WORLD
// fails: cycle of waiting ranks: 0 -> 2 -> 0
// fails: near miss: rank 2 sent on an unnamed communicator of 5; rank 0 waits on MPI_COMM_WORLD
#include "../check.h"

int main(void) {
    MPI_Comm copy;
    MPI_Request request;
    MPI_Init(NULL, NULL);
    MPI_Comm_dup(MPI_COMM_WORLD, &copy);
    for (int round = 0; round < 100; round++) MPI_Barrier(MPI_COMM_WORLD);
    if (world_rank() == 2) {
        MPI_Send(NULL, 0, MPI_INT, 0, 0, copy);
    }
    if (world_rank() == 0) {
        MPI_Irecv(NULL, 0, MPI_INT, 2, MPI_ANY_TAG, MPI_COMM_WORLD, &request);
        MPI_Waitall(1, &request, MPI_STATUSES_IGNORE);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
}
