// Transfers and collectives complete for one rank while the other stays out of MPI until they have.
// ranks: 2 3
#include <pthread.h>

#include "../traffic.h"

enum { LONG = 8 << 20, BURST = 5000, COUNT = 300000 };

static pthread_t main_thread;

static void add(void *in, void *inout, int *count, MPI_Datatype *type) {
    CHECK(pthread_equal(pthread_self(), main_thread) && *type == MPI_INT);
    for (int i = 0; i < *count; i++) ((int *)inout)[i] += ((int *)in)[i];
}

/* Rank 0 leaves MPI until rank 1 has completed its requests. */
static void complete_without_rank_0(int count, MPI_Request *requests) {
    if (world_rank() == 0) await_flag("complete");
    MPI_Waitall(count, requests, MPI_STATUSES_IGNORE);
    if (world_rank() == 1) raise_flag("complete");
    MPI_Barrier(WORLD);
}

int main(void) {
    MPI_Init(NULL, NULL);
    main_thread = pthread_self();
    int rank = world_rank(), size = world_size();
    static MPI_Request requests[BURST];
    char *buffer = malloc(LONG);
    for (int sender = 0; sender < 2; sender++) {
        if (rank == sender) MPI_Isend(fill(buffer, LONG, sender), LONG, MPI_BYTE, !rank, 0, WORLD, requests);
        if (rank == !sender) MPI_Irecv(buffer, LONG, MPI_BYTE, !rank, 0, WORLD, requests);
        complete_without_rank_0(rank < 2, requests);
        if (rank < 2) verify(buffer, LONG, sender);

        /* More short messages than a lane holds. */
        if (rank == sender) fill(buffer, BURST * 100, 5 + sender);
        for (int i = 0; i < BURST && rank < 2; i++)
            if (rank == sender) MPI_Isend(buffer + 100 * i, 100, MPI_BYTE, !rank, 0, WORLD, &requests[i]);
            else MPI_Irecv(buffer + 100 * i, 100, MPI_BYTE, !rank, 0, WORLD, &requests[i]);
        complete_without_rank_0(rank < 2 ? BURST : 0, requests);
        if (rank < 2) verify(buffer, BURST * 100, 5 + sender);
    }

    static int terms[COUNT], sums[COUNT];
    for (int i = 0; i < COUNT; i++) terms[i] = i + rank;
    MPI_Iallreduce(terms, sums, COUNT, MPI_INT, MPI_SUM, WORLD, requests);
    complete_without_rank_0(1, requests);
    for (int i = 0; i < COUNT; i++) CHECK_EQ(sums[i], i * size + size * (size - 1) / 2);

    /* A user's function waits for the user's thread. */
    MPI_Op op;
    MPI_Op_create(add, 1, &op);
    MPI_Iallreduce(MPI_IN_PLACE, terms, COUNT, MPI_INT, op, WORLD, requests);
    if (rank == 0) usleep(50000);
    MPI_Wait(requests, MPI_STATUS_IGNORE);
    CHECK(!memcmp(terms, sums, sizeof sums));
    MPI_Finalize();
}
