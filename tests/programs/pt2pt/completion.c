// Every way to wait for, test and query requests, on lists with null, inactive, pending and complete entries.
// ranks: 1
#include "../traffic.h"

static int in[4], flag, at, count, indices[4];
static MPI_Request requests[4];
static MPI_Status statuses[4];

static void deliver(int tag) {
    int value = 100 + tag;
    MPI_Rsend(&value, 1, MPI_INT, 0, tag, WORLD);
}

static void deliver_early(int tag) { MPI_Send(&tag, 1, MPI_INT, 0, tag, WORLD); }

static int is_empty(MPI_Status status) { return status.MPI_SOURCE == MPI_ANY_SOURCE && status.MPI_TAG == MPI_ANY_TAG && !bytes_in(&status); }

static void expect_nothing_complete(void) {
    MPI_Testany(4, requests, &at, &flag, statuses);
    CHECK(!flag && at == MPI_UNDEFINED);
    MPI_Request_get_status_any(4, requests, &at, &flag, statuses);
    CHECK(!flag && at == MPI_UNDEFINED);
    MPI_Testsome(4, requests, &count, indices, statuses);
    CHECK_EQ(count, 0);
    MPI_Testall(4, requests, &flag, statuses);
    CHECK(!flag);
    MPI_Request_get_status_all(4, requests, &flag, statuses);
    CHECK(!flag);
}

static int calls[3];
static int query(void *state, MPI_Status *status) {
    calls[0]++;
    MPI_Status_set_source(status, 3), MPI_Status_set_tag(status, *(int *)state), MPI_Status_set_cancelled(status, calls[2]);
    return MPI_Status_set_elements(status, MPI_BYTE, 11);
}
static int release(void *state) { return (void)state, calls[1]++, MPI_SUCCESS; }
static int cancel(void *state, int complete) { return (void)state, calls[2] += !complete, MPI_SUCCESS; }

int main(void) {
    MPI_Init(NULL, NULL);
    requests[0] = MPI_REQUEST_NULL;
    MPI_Recv_init(&in[1], 1, MPI_INT, 0, 1, WORLD, &requests[1]);
    for (int tag = 2; tag < 4; tag++) MPI_Irecv(&in[tag], 1, MPI_INT, 0, tag, WORLD, &requests[tag]);
    expect_nothing_complete();

    deliver(3);
    MPI_Request_get_status_some(4, requests, &count, indices, statuses);
    CHECK(count == 1 && indices[0] == 3 && statuses[0].MPI_TAG == 3 && in[3] == 103 && requests[3] != MPI_REQUEST_NULL);
    MPI_Testall(4, requests, &flag, statuses);
    CHECK(!flag && requests[3] != MPI_REQUEST_NULL);
    MPI_Waitany(4, requests, &at, statuses);
    CHECK(at == 3 && statuses[0].MPI_TAG == 3 && requests[3] == MPI_REQUEST_NULL);

    MPI_Startall(1, &requests[1]);
    expect_nothing_complete();
    deliver(2), deliver(1);
    MPI_Request_get_status(requests[1], &flag, statuses);
    CHECK(flag && statuses[0].MPI_TAG == 1);
    MPI_Waitsome(4, requests, &count, indices, statuses);
    CHECK(count == 2 && indices[0] == 1 && indices[1] == 2 && statuses[1].MPI_TAG == 2 && in[1] == 101);
    CHECK(requests[1] != MPI_REQUEST_NULL && requests[2] == MPI_REQUEST_NULL);

    MPI_Waitsome(4, requests, &count, indices, statuses);
    CHECK_EQ(count, MPI_UNDEFINED);
    MPI_Testany(4, requests, &at, &flag, statuses);
    CHECK(flag && at == MPI_UNDEFINED && is_empty(statuses[0]));
    MPI_Waitall(4, requests, memset(statuses, 9, sizeof statuses));
    CHECK(is_empty(statuses[0]) && is_empty(statuses[1]) && statuses[1].MPI_ERROR == MPI_SUCCESS);
    MPI_Request_free(&requests[1]);

    MPI_Irecv(in, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD, &requests[0]);
    MPI_Test(&requests[0], &flag, statuses);
    CHECK(flag && statuses[0].MPI_SOURCE == MPI_PROC_NULL && statuses[0].MPI_TAG == MPI_ANY_TAG);

    /* A message to oneself that could go straight to its receive does not overtake one that could not. */
    deliver_early(5);
    for (int i = 0; i < 2; i++) MPI_Irecv(&in[i], 1, MPI_INT, 0, MPI_ANY_TAG, WORLD, &requests[i]);
    deliver(6);
    MPI_Waitall(2, requests, statuses);
    CHECK(in[0] == 5 && in[1] == 106);

    int state = 42, value;
    MPI_Grequest_start(query, release, cancel, &state, &requests[0]);
    MPI_Cancel(&requests[0]);
    expect_nothing_complete();
    MPI_Grequest_complete(requests[0]);
    MPI_Wait(&requests[0], statuses);
    CHECK(calls[0] == 1 && calls[1] == 1 && calls[2] == 1 && bytes_in(statuses) == 11);
    CHECK(!MPI_Status_get_source(statuses, &value) && value == 3);
    CHECK(!MPI_Status_get_tag(statuses, &value) && value == 42);
    CHECK(!MPI_Test_cancelled(statuses, &value) && value);
    MPI_Status_set_error(statuses, MPI_ERR_IO);
    CHECK(!MPI_Status_get_error(statuses, &value) && value == MPI_ERR_IO);

    MPI_Grequest_start(query, release, cancel, &state, &requests[0]);
    requests[1] = requests[0];
    MPI_Request_free(&requests[0]);
    CHECK_EQ(calls[1], 1);
    MPI_Grequest_complete(requests[1]);
    CHECK(calls[0] == 1 && calls[1] == 2);
    MPI_Finalize();
}
