/* Performance variables count exactly what a known exchange does. */
// ranks: 3
#include "check.h"

static MPI_T_pvar_session session;
static MPI_Comm comm;

static MPI_T_pvar_handle open_variable(const char *name, int class, int elements) {
    int index, count;
    MPI_T_pvar_handle handle;
    CHECK_EQ(MPI_T_pvar_get_index(name, class, &index), MPI_SUCCESS);
    CHECK_EQ(MPI_T_pvar_handle_alloc(session, index, &comm, &handle, &count), MPI_SUCCESS);
    CHECK_EQ(count, elements);
    return handle;
}

static unsigned long long element(MPI_T_pvar_handle handle, int index) {
    unsigned long long values[3];
    CHECK_EQ(MPI_T_pvar_read(session, handle, values), MPI_SUCCESS);
    return values[index];
}

int main(void) {
    static char data[1 << 20];
    int provided, rank;
    MPI_Init(NULL, NULL);
    MPI_T_init_thread(MPI_THREAD_SINGLE, &provided);
    MPI_T_pvar_session_create(&session);
    /* In reverse, so that ranks differ from the world's. */
    MPI_Comm_split(MPI_COMM_WORLD, 0, -world_rank(), &comm);
    MPI_Comm_rank(comm, &rank);
    int next = (rank + 1) % 3, previous = (rank + 2) % 3;

    MPI_T_pvar_handle sent = open_variable("peer_sent_bytes", MPI_T_PVAR_CLASS_AGGREGATE, 3);
    MPI_T_pvar_handle received = open_variable("peer_received_messages", MPI_T_PVAR_CLASS_COUNTER, 3);
    MPI_T_pvar_handle collective = open_variable("peer_collective_received_bytes", MPI_T_PVAR_CLASS_AGGREGATE, 3);
    MPI_T_pvar_handle waiting = open_variable("comm_unexpected_messages", MPI_T_PVAR_CLASS_LEVEL, 1);
    MPI_T_pvar_handle posted = open_variable("comm_posted_receives", MPI_T_PVAR_CLASS_LEVEL, 1);
    MPI_T_pvar_handle peak = open_variable("posted_receives_peak", MPI_T_PVAR_CLASS_HIGHWATERMARK, 1);
    MPI_T_pvar_handle held = open_variable("memory_unexpected", MPI_T_PVAR_CLASS_LEVEL, 1);
    MPI_T_pvar_handle allocated = open_variable("memory_allocated", MPI_T_PVAR_CLASS_LEVEL, 1);
    CHECK_EQ(MPI_T_pvar_start(session, waiting), MPI_T_ERR_PVAR_NO_STARTSTOP);
    CHECK_EQ(MPI_T_pvar_reset(session, waiting), MPI_T_ERR_PVAR_NO_WRITE);
    CHECK_EQ(MPI_T_pvar_read(session, MPI_T_PVAR_ALL_HANDLES, data), MPI_T_ERR_INVALID_HANDLE);
    CHECK_EQ(MPI_T_pvar_start(MPI_T_PVAR_SESSION_NULL, sent), MPI_T_ERR_INVALID_SESSION);
    CHECK_EQ(MPI_T_pvar_start(session, MPI_T_PVAR_ALL_HANDLES), MPI_SUCCESS);

    for (int tag = 0; tag < 5; tag++) MPI_Send(data, 1000, MPI_CHAR, next, tag, comm);
    MPI_Probe(previous, 4, comm, MPI_STATUS_IGNORE);
    CHECK_EQ(element(waiting, 0), 5);
    CHECK(element(held, 0) >= 5000);
    for (int tag = 0; tag < 5; tag++) MPI_Recv(data, 1000, MPI_CHAR, MPI_ANY_SOURCE, tag, comm, MPI_STATUS_IGNORE);
    CHECK_EQ(element(waiting, 0), 0);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Sendrecv_replace(data, sizeof data, MPI_CHAR, previous, 9, next, 9, comm, MPI_STATUS_IGNORE);
    MPI_Sendrecv_replace(data, 8, MPI_CHAR, 0, 0, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE);
    MPI_Bcast(data, 100, MPI_CHAR, 0, comm);
    CHECK_EQ(element(sent, next), 5000);
    CHECK_EQ(element(sent, previous), sizeof data);
    CHECK_EQ(element(sent, rank), 0);
    CHECK_EQ(element(received, previous), 5);
    CHECK_EQ(element(received, next), 1);
    CHECK_EQ(element(collective, 0) + element(collective, 1) + element(collective, 2), rank == 0 ? 0 : 100);

    MPI_Request requests[20];
    for (int i = 0; i < 20; i++) MPI_Irecv(data, 1, MPI_CHAR, next, 77, comm, &requests[i]);
    CHECK_EQ(element(posted, 0), 20);
    for (int i = 0; i < 20; i++) MPI_Cancel(&requests[i]);
    MPI_Waitall(20, requests, MPI_STATUSES_IGNORE);
    CHECK_EQ(element(peak, 0), 20);
    MPI_T_pvar_reset(session, peak);
    CHECK_EQ(element(peak, 0), 0);

    unsigned long long values[3];
    CHECK_EQ(MPI_T_pvar_readreset(session, sent, values), MPI_SUCCESS);
    CHECK_EQ(values[next], 5000);
    CHECK_EQ(element(sent, next), 0);
    CHECK_EQ(MPI_T_pvar_write(session, sent, values), MPI_SUCCESS);
    CHECK_EQ(MPI_T_pvar_stop(session, sent), MPI_SUCCESS);
    MPI_Sendrecv_replace(data, 8, MPI_CHAR, next, 0, previous, 0, comm, MPI_STATUS_IGNORE);
    CHECK_EQ(element(sent, next), 5000);
    CHECK_EQ(element(received, previous), 6);

    void *block;
    MPI_Alloc_mem(12345, MPI_INFO_NULL, &block);
    CHECK_EQ(element(allocated, 0), 12345);
    MPI_Free_mem(block);
    CHECK_EQ(MPI_T_pvar_handle_free(session, &sent), MPI_SUCCESS);
    CHECK(sent == MPI_T_PVAR_HANDLE_NULL);
    MPI_Comm_free(&comm);
    MPI_Finalize();
    CHECK_EQ(element(received, previous), 6);
    MPI_T_finalize();
}
