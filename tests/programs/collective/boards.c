// ranks: 2 3 6
/* Blocking collectives on communicators that are busy enough to get a board in shared memory. */
#include <unistd.h>

#include "forms.h"

enum { BUSY = 20, COMMS = 40, LONG = 150000 };
static int rank, size;

static void sum(MPI_Comm comm, int term) {
    int total = rank + term;
    CHECK_OK(MPI_Allreduce(MPI_IN_PLACE, &total, 1, MPI_INT, MPI_SUM, comm));
    CHECK_EQ(total, size * (size - 1) / 2 + size * term);
}

/* More communicators than a process has boards; freeing some makes room for the others. */
static void many_communicators(void) {
    MPI_Comm comms[COMMS];
    for (int c = 0; c < COMMS; c++) MPI_Comm_dup(MPI_COMM_WORLD, &comms[c]);
    for (int call = 0; call < BUSY * COMMS; call++) sum(comms[call % COMMS], call);
    for (int c = 0; c < COMMS; c++) {
        for (int call = 0; call < BUSY && c >= COMMS - 10; call++) sum(comms[c], call);
        MPI_Comm_free(&comms[c]);
    }
}

/* The root gets far ahead of a rank that is late, and then all sleep while the root is late. */
static void running_ahead(void) {
    const int lengths[] = {1, 12, 13, 48, 49, 500, 9000, LONG};
    int *data = ints(LONG);
    for (int call = 0; call < 120; call++) {
        int n = lengths[call < 40 ? 0 : call * 5 % LENGTH(lengths)], root = call < 80 ? 0 : call % size;
        if (call % 20 == 0 && rank == call / 20 % size) usleep(3000);
        if (rank == root) fill(data, n, root, call);
        MPI_Bcast(data, n, MPI_INT, root, MPI_COMM_WORLD);
        CHECK_BLOCK(data, n, root, call);
    }
    free(data);
}

static void bits_of_a_serial_loop(void) {
    for (int n = 1; n <= 50000; n = n * 7 + 1) {
        double *sums = malloc(n * sizeof *sums);
        for (form = 0; form < FORMS; form++) {
            for (int i = 0; i < n; i++) sums[i] = 1.0 / (3 + value(rank, 0, i) % 997);
            RUN(Allreduce, Iallreduce, MPI_IN_PLACE, sums, n, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
            for (int i = 0; i < n; i++) {
                double serial = 0;
                for (int r = 0; r < size; r++) serial += 1.0 / (3 + value(r, 0, i) % 997);
                CHECK(sums[i] == serial);
            }
        }
        free(sums);
    }
}

static void recovering_from_wrong_counts(void) {
    int out[200] = {0}, in[200];
    for (int count = 3; count < 200; count += 90) {
        CHECK_ERROR(MPI_Allreduce(out, in, rank == 1 ? count : 8, MPI_INT, MPI_SUM, MPI_COMM_WORLD), MPI_ERR_TRUNCATE);
        CHECK_ERROR(MPI_Bcast(in, rank ? 8 : count, MPI_INT, 0, MPI_COMM_WORLD), rank ? MPI_ERR_TRUNCATE : MPI_SUCCESS);
        sum(MPI_COMM_WORLD, count);
    }
}

/* Rank 0 does nothing but collectives until rank 1 has its long message. */
static void messages_move_meanwhile(void) {
    int *data = ints(LONG), arrived = 0;
    MPI_Request request = MPI_REQUEST_NULL;
    if (rank == 0) fill(data, LONG, 0, 1), MPI_Isend(data, LONG, MPI_INT, 1, 0, MPI_COMM_WORLD, &request);
    if (rank == 1) MPI_Irecv(data, LONG, MPI_INT, 0, 0, MPI_COMM_WORLD, &request);
    while (!arrived) {
        if (rank == 1) MPI_Test(&request, &arrived, MPI_STATUS_IGNORE);
        MPI_Allreduce(MPI_IN_PLACE, &arrived, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
    }
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    CHECK_BLOCK(data, rank == 1 ? LONG : 0, 0, 1);
    free(data);
}

int main(void) {
    MPI_Init(NULL, NULL);
    return_errors();
    rank = world_rank(), size = world_size();
    for (int call = 0; call < BUSY; call++) sum(MPI_COMM_WORLD, call);
    many_communicators(), running_ahead(), bits_of_a_serial_loop(), recovering_from_wrong_counts();
    messages_move_meanwhile();
    MPI_Finalize();
}
