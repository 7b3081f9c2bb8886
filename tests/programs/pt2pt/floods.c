// A receiver's memory stays bounded under a sender that never waits, and under one that has queued everything already.
// mpirun: --mca unexpected_limit 1M
// mpirun: --mca unexpected_limit 1M --mca btl tcp,self --mca btl_tcp_if_include lo
#include <sys/resource.h>

#include "../traffic.h"

enum { SIZE = 65536, MESSAGES = 2000, ALL_MIB = 125 };

int main(void) {
    MPI_Init(NULL, NULL);
    int rank = world_rank();
    char *buffer = filled(SIZE, rank);
    static MPI_Request requests[MESSAGES];
    for (int paced = 0; paced < 2; paced++) {
        MPI_Barrier(WORLD);
        if (rank == 1) {
            for (int i = 0; i < MESSAGES; i++) {
                MPI_Isend(buffer, SIZE, MPI_BYTE, 0, 0, WORLD, &requests[i]);
                if (paced) usleep(100);
            }
            if (!paced) raise_flag("queued");
            /* It arrives behind all the others. */
            MPI_Send(NULL, 0, MPI_BYTE, 0, 1, WORLD);
            MPI_Waitall(MESSAGES, requests, MPI_STATUSES_IGNORE);
        } else if (rank == 0) {
            if (!paced) await_flag("queued");
            MPI_Recv(NULL, 0, MPI_BYTE, 1, 1, WORLD, MPI_STATUS_IGNORE);
            for (int i = 0; i < MESSAGES; i++) MPI_Recv(buffer, SIZE, MPI_BYTE, 1, 0, WORLD, MPI_STATUS_IGNORE);
            verify(buffer, SIZE, 1);
            struct rusage usage;
            getrusage(RUSAGE_SELF, &usage);
            CHECK(usage.ru_maxrss / 1024 < ALL_MIB / 2);
        }
    }
    MPI_Finalize();
}
