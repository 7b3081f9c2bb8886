// Messages of mixed sizes from many senders overtake nothing, although lanes and the pool fill and senders are throttled.
// ranks: 2 5 40
// mpirun: --mca unexpected_limit 64M
// mpirun: --mca unexpected_limit 0
#include "../traffic.h"

enum { MESSAGES = 300, LONGEST = 70000 };

static int length_of(int number) { return number % 25 == 3 ? LONGEST : number * number % 3001; }

int main(void) {
    MPI_Init(NULL, NULL);
    int rank = world_rank(), size = world_size();
    static MPI_Request requests[MESSAGES];
    for (int number = 0; number < MESSAGES && rank != 0; number++)
        MPI_Isend(filled(length_of(number), rank + number), length_of(number), MPI_BYTE, 0, number % 3, WORLD, &requests[number]);
    MPI_Barrier(WORLD);
    if (rank != 0) MPI_Waitall(MESSAGES, requests, MPI_STATUSES_IGNORE);

    int *seen = calloc(size, sizeof *seen);
    static char in[LONGEST];
    for (int left = (size - 1) * MESSAGES; left > 0 && rank == 0; left--) {
        int wanted = 1 + left % (size - 1);
        MPI_Status status;
        MPI_Recv(in, LONGEST, MPI_BYTE, left % 2 && seen[wanted] < MESSAGES ? wanted : MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &status);
        int number = seen[status.MPI_SOURCE]++;
        CHECK_EQ(status.MPI_TAG, number % 3);
        CHECK_EQ(bytes_in(&status), length_of(number));
        verify(in, length_of(number), status.MPI_SOURCE + number);
    }
    MPI_Finalize();
}
