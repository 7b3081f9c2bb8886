// A thread that sleeps in MPI is woken by what another thread of the same rank does.
// ranks: 1
// compile: -pthread
#include <pthread.h>

#include "../traffic.h"

enum { LONG = 4 << 20 };

static MPI_Comm comms[2];
static MPI_Request general, doomed;

static void *other_thread(void *buffer) {
    MPI_Request request;
    usleep(20000);
    MPI_Grequest_complete(general);
    usleep(20000);
    MPI_Cancel(&doomed);
    usleep(20000);
    /* This thread then stays out of MPI, with a send under way on a channel that it owns. */
    for (int flag, i = 0; i < 100; i++) MPI_Iprobe(0, 0, comms[1], &flag, MPI_STATUS_IGNORE);
    MPI_Isend(buffer, LONG, MPI_BYTE, 0, 0, comms[1], &request);
    await_flag("received");
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    return NULL;
}

int main(void) {
    int provided, index, flag;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &provided);
    CHECK_EQ(provided, MPI_THREAD_MULTIPLE);
    char *in = malloc(LONG);
    MPI_Request requests[2], copies[2];
    MPI_Status status;
    for (int i = 0; i < 2; i++) MPI_Comm_dup(WORLD, &comms[i]);
    for (int i = 0; i < 2; i++) MPI_Irecv(in, LONG, MPI_BYTE, 0, 0, comms[i], &requests[i]);
    MPI_Grequest_start(NULL, NULL, NULL, NULL, &general);
    MPI_Irecv(NULL, 0, MPI_BYTE, 0, 1, comms[0], &doomed);
    copies[0] = general, copies[1] = doomed;

    pthread_t thread;
    pthread_create(&thread, NULL, other_thread, filled(LONG, 3));
    MPI_Wait(&copies[0], MPI_STATUS_IGNORE);
    MPI_Wait(&copies[1], &status);
    CHECK(!MPI_Test_cancelled(&status, &flag) && flag);
    MPI_Waitany(2, requests, &index, &status);
    CHECK_EQ(index, 1);
    verify(in, LONG, 3);
    raise_flag("received");
    pthread_join(thread, NULL);
    MPI_Cancel(&requests[0]), MPI_Wait(&requests[0], &status);
    MPI_Finalize();
}
