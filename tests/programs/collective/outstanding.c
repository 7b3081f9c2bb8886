// ranks: 2 5
/* Many collectives under way at once, and persistent ones started again and again in different orders. */
#include "forms.h"

enum { MANY = 200, LONG = 40000 };

static void many_at_once(int rank, int size) {
    static int values[MANY], vector[LONG];
    MPI_Request requests[MANY + 1];
    MPI_Comm comm;
    MPI_Datatype two;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Type_contiguous(2, MPI_INT, &two), MPI_Type_commit(&two);
    fill(vector, LONG, rank, 0);
    MPI_Iallreduce(MPI_IN_PLACE, vector, LONG / 2, two, MPI_MAX, comm, &requests[MANY]);
    for (int i = 0; i < MANY; i++) {
        values[i] = value(rank, 0, i);
        if (i % 2) MPI_Ibcast(&values[i], 1, MPI_INT, i % size, comm, &requests[i]);
        else MPI_Iallreduce(MPI_IN_PLACE, &values[i], 1, MPI_INT, MPI_MAX, comm, &requests[i]);
    }
    MPI_Barrier(comm);
    /* The operations outlive these handles. */
    MPI_Type_free(&two), MPI_Comm_free(&comm);
    for (int i = MANY; i >= 0; i--) MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
    for (int i = 0; i < MANY; i++) CHECK_EQ(values[i], value(i % 2 ? i % size : size - 1, 0, i));
    CHECK_BLOCK(vector, LONG, size - 1, 0);
}

static void restarted(int rank, int size) {
    int mine, least, most;
    MPI_Request requests[2];
    MPI_Allreduce_init(&mine, &least, 1, MPI_INT, MPI_MIN, MPI_COMM_WORLD, MPI_INFO_NULL, &requests[0]);
    MPI_Allreduce_init(&mine, &most, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD, MPI_INFO_NULL, &requests[1]);
    for (int round = 0; round < 50; round++) {
        mine = value(rank, 0, round);
        MPI_Start(&requests[(rank + round) % 2]), MPI_Start(&requests[(rank + round + 1) % 2]);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
        CHECK_EQ(least, value(0, 0, round));
        CHECK_EQ(most, value(size - 1, 0, round));
    }
    MPI_Request_free(&requests[0]), MPI_Request_free(&requests[1]);
}

int main(void) {
    MPI_Init(NULL, NULL);
    many_at_once(world_rank(), world_size());
    restarted(world_rank(), world_size());
    MPI_Finalize();
}
