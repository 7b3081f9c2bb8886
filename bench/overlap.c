/* How much of a transfer is hidden behind a rank that has left MPI: `overlap [BYTES]`, on two ranks.
 *
 * One rank starts its side, sleeps for three times as long as the transfer takes, and then waits. The other rank is in
 * a blocking call throughout. What the sleeper still spends inside MPI is not hidden. Figures are medians.
 */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { ROUNDS = 21 };

static int rank, bytes;
static char *buffer;

static int ascending(const void *a, const void *b) { return (*(double *)a > *(double *)b) - (*(double *)a < *(double *)b); }

/* The seconds that the sleeper spends in MPI. Rank 0 sends. */
static double exposed(int sleeper, double nap) {
    double times[ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        MPI_Request request;
        memset(buffer, rank == 0 ? round : -1, bytes);
        MPI_Barrier(MPI_COMM_WORLD);
        double began = MPI_Wtime();
        if (rank == 0) MPI_Isend(buffer, bytes, MPI_BYTE, 1, 0, MPI_COMM_WORLD, &request);
        else MPI_Irecv(buffer, bytes, MPI_BYTE, 0, 0, MPI_COMM_WORLD, &request);
        times[round] = MPI_Wtime() - began;
        if (rank == sleeper && nap > 0) usleep(nap * 1e6);
        began = MPI_Wtime();
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        times[round] += MPI_Wtime() - began;
        for (int at = 0; at < bytes; at += 64)
            if (buffer[at] != round) MPI_Abort(MPI_COMM_WORLD, 3);
    }
    qsort(times, ROUNDS, sizeof *times, ascending);
    MPI_Bcast(&times[ROUNDS / 2], 1, MPI_DOUBLE, sleeper, MPI_COMM_WORLD);
    return times[ROUNDS / 2];
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    bytes = argc > 1 ? atoi(argv[1]) : 16 << 20;
    buffer = malloc(bytes);
    for (int sleeper = 0; sleeper < 2; sleeper++) {
        double alone = exposed(sleeper, 0), left = exposed(sleeper, 3 * alone);
        if (rank == 0)
            printf("sleeping %-8s  transfer %7.0f us  hidden %3.0f%%\n", sleeper ? "receiver" : "sender", alone * 1e6,
                   left < alone ? 100 * (1 - left / alone) : 0);
    }
    MPI_Finalize();
    return 0;
}
