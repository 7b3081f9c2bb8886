// Persistent sends in each mode, send-receive in each form, matched probes and large-count calls carry the right data.
// ranks: 1 3
#include "../traffic.h"

typedef int Prepare(const void *, MPI_Count, MPI_Datatype, int, int, MPI_Comm, MPI_Request *);

static void run(int length) {
    int rank = world_rank(), next = (rank + 1) % world_size(), previous = (rank + world_size() - 1) % world_size(), flag;
    char *out = malloc(length), *in = malloc(length);
    MPI_Request requests[2];
    MPI_Status status;
    MPI_Message message;

    Prepare *modes[] = {MPI_Send_init_c, MPI_Ssend_init_c, MPI_Bsend_init_c, MPI_Rsend_init_c};
    for (int mode = 0; mode < LENGTH(modes); mode++) {
        MPI_Recv_init_c(in, length, MPI_BYTE, previous, mode, WORLD, &requests[0]);
        modes[mode](out, length, MPI_BYTE, next, mode, WORLD, &requests[1]);
        for (int round = 0; round < 3; round++) {
            fill(out, length, rank + round);
            MPI_Start(&requests[0]), MPI_Barrier(WORLD), MPI_Start(&requests[1]);
            MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
            verify(in, length, previous + round);
        }
        MPI_Request_free(&requests[0]), MPI_Request_free(&requests[1]);
    }

    MPI_Sendrecv_c(fill(out, length, rank), length, MPI_BYTE, next, 5, in, length, MPI_BYTE, previous, 5, WORLD, &status);
    verify(in, length, previous);
    MPI_Sendrecv_replace_c(in, length, MPI_BYTE, previous, 6, next, 6, WORLD, &status);
    verify(in, length, rank);
    MPI_Isendrecv_c(out, length, MPI_BYTE, next, 7, in, length, MPI_BYTE, previous, MPI_ANY_TAG, WORLD, requests);
    MPI_Wait(requests, &status);
    CHECK(status.MPI_SOURCE == previous && status.MPI_TAG == 7 && bytes_in(&status) == length);
    MPI_Isendrecv_replace_c(in, length, MPI_BYTE, previous, 8, next, 8, WORLD, requests);
    MPI_Wait(requests, &status);
    verify(in, length, rank);

    /* A message that a matched probe has taken is hidden from later probes and receives. */
    MPI_Isend_c(out, length, MPI_BYTE, next, 9, WORLD, &requests[0]);
    MPI_Bsend_c(out, 1, MPI_BYTE, next, 9, WORLD);
    MPI_Mprobe(previous, 9, WORLD, &message, &status);
    CHECK_EQ(bytes_in(&status), length);
    MPI_Message second;
    for (flag = 0; !flag;) MPI_Improbe(previous, 9, WORLD, &flag, &second, &status);
    CHECK_EQ(bytes_in(&status), 1);
    MPI_Mrecv_c(in, 1, MPI_BYTE, &second, &status);
    MPI_Imrecv_c(in, length, MPI_BYTE, &message, &requests[1]);
    CHECK(message == MPI_MESSAGE_NULL);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    verify(in, length, previous);

    MPI_Mprobe(MPI_PROC_NULL, 0, WORLD, &message, &status);
    CHECK(message == MPI_MESSAGE_NO_PROC);
    MPI_Mrecv(in, length, MPI_BYTE, &message, &status);
    CHECK(status.MPI_SOURCE == MPI_PROC_NULL && bytes_in(&status) == 0);
    MPI_Barrier(WORLD);
    free(out), free(in);
}

int main(void) {
    MPI_Init(NULL, NULL);
    MPI_Comm_attach_buffer(WORLD, MPI_BUFFER_AUTOMATIC, 0);
    run(24), run(1500000);
    MPI_Finalize();
}
