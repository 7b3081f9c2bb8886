// Unmatched receives and sends are cancelled, even while the other rank stays out of MPI; matched ones are not.
#include "../traffic.h"

enum { LONG = 1 << 20, QUEUED = 3000 };

static int cancelled(MPI_Request *request) {
    MPI_Status status;
    int flag;
    MPI_Cancel(request);
    MPI_Wait(request, &status);
    MPI_Test_cancelled(&status, &flag);
    return flag;
}

int main(void) {
    MPI_Init(NULL, NULL);
    char *buffer = filled(LONG, world_rank());
    MPI_Request request;
    MPI_Status status;
    MPI_Irecv(buffer, 8, MPI_BYTE, MPI_ANY_SOURCE, 0, WORLD, &request);
    CHECK(cancelled(&request));
    MPI_Recv_init(buffer, 8, MPI_BYTE, 0, 0, WORLD, &request);
    for (int round = 0; round < 2; round++) {
        MPI_Start(&request);
        CHECK(cancelled(&request));
    }
    MPI_Request_free(&request);
    MPI_Barrier(WORLD);

    int kept = 0;
    if (world_rank() == 0) {
        MPI_Isend(buffer, LONG, MPI_BYTE, 1, 1, WORLD, &request);
        CHECK(cancelled(&request));
        MPI_Issend(buffer, 0, MPI_BYTE, 1, 2, WORLD, &request);
        CHECK(cancelled(&request));
        static MPI_Request many[QUEUED];
        for (int i = 0; i < QUEUED; i++) MPI_Isend(buffer, 1000, MPI_BYTE, 1, 3, WORLD, &many[i]);
        for (int i = QUEUED; i-- > 0;) kept += !cancelled(&many[i]);
        raise_flag("cancelled");
        MPI_Send(&kept, 1, MPI_INT, 1, 4, WORLD);
        MPI_Isend(buffer, LONG, MPI_BYTE, 1, 5, WORLD, &request);
        MPI_Barrier(WORLD);
        CHECK(!cancelled(&request));
    } else {
        await_flag("cancelled");
        MPI_Recv(&kept, 1, MPI_INT, 0, 4, WORLD, MPI_STATUS_IGNORE);
        for (int i = 0; i < kept; i++) MPI_Recv(buffer, 1000, MPI_BYTE, 0, 3, WORLD, MPI_STATUS_IGNORE);
        MPI_Probe(0, MPI_ANY_TAG, WORLD, &status);
        CHECK_EQ(status.MPI_TAG, 5);
        MPI_Irecv(buffer, LONG, MPI_BYTE, 0, 5, WORLD, &request);
        MPI_Barrier(WORLD);
        CHECK(!cancelled(&request));
        verify(buffer, LONG, 0);
    }
    MPI_Finalize();
}
