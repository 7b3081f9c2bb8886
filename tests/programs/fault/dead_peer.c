/* Every kind of point-to-point wait notices a dead peer, and the living go on talking. */
// ranks: 3
// mpirun: --with-ft ulfm
#include "fault.h"

enum { LONG = 4 << 20, VICTIM = 2 };
static char data[LONG];

static void check_any_source(MPI_Request *wildcard, const int *value) {
    MPI_Status status;
    int flag, index, acknowledged, rank;
    CHECK_ERROR(MPI_Wait(wildcard, &status), MPIX_ERR_PROC_FAILED_PENDING);
    CHECK_ERROR(MPI_Test(wildcard, &flag, &status), MPIX_ERR_PROC_FAILED_PENDING);
    CHECK(!flag);
    CHECK_ERROR(MPI_Waitany(1, wildcard, &index, &status), MPIX_ERR_PROC_FAILED_PENDING);
    CHECK_ERROR(MPI_Waitall(1, wildcard, &status), MPI_ERR_IN_STATUS);
    CHECK_ERROR(status.MPI_ERROR, MPIX_ERR_PROC_FAILED_PENDING);
    CHECK_ERROR(MPI_Recv(data, 1, MPI_CHAR, MPI_ANY_SOURCE, 8, MPI_COMM_WORLD, &status), MPIX_ERR_PROC_FAILED);
    CHECK_ERROR(MPI_Probe(MPI_ANY_SOURCE, 8, MPI_COMM_WORLD, &status), MPIX_ERR_PROC_FAILED);

    MPI_Group world, group;
    MPIX_Comm_failure_get_acked(MPI_COMM_WORLD, &group);
    CHECK(group == MPI_GROUP_EMPTY);
    MPIX_Comm_ack_failed(MPI_COMM_WORLD, 5, &acknowledged);
    CHECK_EQ(acknowledged, 1);
    MPIX_Comm_failure_get_acked(MPI_COMM_WORLD, &group);
    MPI_Comm_group(MPI_COMM_WORLD, &world);
    MPI_Group_translate_ranks(group, 1, &(int){0}, world, &rank);
    CHECK_EQ(rank, VICTIM);

    MPI_Send(NULL, 0, MPI_INT, 1, 0, MPI_COMM_WORLD);
    CHECK_OK(MPI_Wait(wildcard, &status));
    CHECK(status.MPI_SOURCE == 1 && *value == 42);
}

int main(void) {
    MPI_Request requests[4], wildcard;
    MPI_Status status;
    int value;
    MPI_Init(NULL, NULL);
    return_errors();
    if (world_rank() == VICTIM) {
        /* The first part of this arrives; the rest never will. */
        MPI_Isend(data, LONG, MPI_CHAR, 0, 1, MPI_COMM_WORLD, &requests[0]);
        MPI_Recv(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD, &status);
        MPI_Send(&(int){7}, 1, MPI_INT, 0, 2, MPI_COMM_WORLD);
        MPI_Recv(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD, &status);
        die();
    } else if (world_rank() == 0) {
        MPI_Irecv(&value, 1, MPI_INT, MPI_ANY_SOURCE, 9, MPI_COMM_WORLD, &wildcard);
        MPI_Irecv(data, 1, MPI_CHAR, VICTIM, 3, MPI_COMM_WORLD, &requests[0]);
        MPI_Isend(data, LONG, MPI_CHAR, VICTIM, 3, MPI_COMM_WORLD, &requests[1]);
        MPI_Issend(data, 1, MPI_CHAR, VICTIM, 3, MPI_COMM_WORLD, &requests[2]);
        MPI_Recv_init(data, 1, MPI_CHAR, VICTIM, 3, MPI_COMM_WORLD, &requests[3]);
        MPI_Start(&requests[3]);
        MPI_Send(NULL, 0, MPI_INT, VICTIM, 0, MPI_COMM_WORLD);
        MPI_Probe(VICTIM, 2, MPI_COMM_WORLD, &status);
        MPI_Send(NULL, 0, MPI_INT, VICTIM, 0, MPI_COMM_WORLD);
        CHECK_ERROR(MPI_Probe(VICTIM, 3, MPI_COMM_WORLD, &status), MPIX_ERR_PROC_FAILED);
        for (int i = 0; i < LENGTH(requests); i++) CHECK_ERROR(MPI_Wait(&requests[i], &status), MPIX_ERR_PROC_FAILED);
        CHECK_EQ(failed_count(MPI_COMM_WORLD), 1);

        int whole;
        CHECK_OK(MPI_Recv(&whole, 1, MPI_INT, VICTIM, 2, MPI_COMM_WORLD, &status));
        CHECK_EQ(whole, 7);
        CHECK_ERROR(MPI_Recv(data, LONG, MPI_CHAR, VICTIM, 1, MPI_COMM_WORLD, &status), MPIX_ERR_PROC_FAILED);
        CHECK_ERROR(MPI_Send(data, 1, MPI_CHAR, VICTIM, 1, MPI_COMM_WORLD), MPIX_ERR_PROC_FAILED);
        check_any_source(&wildcard, &value);
        CHECK_OK(MPI_Send(data, LONG, MPI_CHAR, 1, 4, MPI_COMM_WORLD));
    } else {
        CHECK_ERROR(MPI_Recv(data, 1, MPI_CHAR, VICTIM, 0, MPI_COMM_WORLD, &status), MPIX_ERR_PROC_FAILED);
        CHECK_OK(MPI_Recv(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD, &status));
        CHECK_OK(MPI_Send(&(int){42}, 1, MPI_INT, 0, 9, MPI_COMM_WORLD));
        CHECK_OK(MPI_Recv(data, LONG, MPI_CHAR, 0, 4, MPI_COMM_WORLD, &status));
    }
    CHECK_OK(MPI_Finalize());
}
