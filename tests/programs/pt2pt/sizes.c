// Messages arrive whole on each side of every size at which the protocol changes, expected or not, in every mode.
// ranks: 1 2 3
#include "../traffic.h"

typedef int Start(const void *, int, MPI_Datatype, int, int, MPI_Comm, MPI_Request *);

int main(void) {
    MPI_Init(NULL, NULL);
    int rank = world_rank(), next = (rank + 1) % world_size(), previous = (rank + world_size() - 1) % world_size();
    const int edges[] = {1, 4, 8, 16, 32, 64, 512, 1920, 8192, 16384, 32768, 65536, 524288, 3 << 20};
    Start *modes[] = {MPI_Isend, MPI_Issend, MPI_Ibsend, MPI_Irsend};
    MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0);
    for (int edge = 0; edge < LENGTH(edges); edge++)
        for (int length = edges[edge] - 1; length <= edges[edge] + 1; length++)
            for (int way = 0; way < 2 * LENGTH(modes) - 1; way++) {
                int expected = way % 2 == 0;
                char *out = filled(length, rank + way), *in = memset(malloc(length + 9), 7, length + 9);
                MPI_Request requests[2];
                MPI_Status statuses[2];
                if (expected) MPI_Irecv(in + 1, length + 4, MPI_BYTE, previous, way, WORLD, &requests[0]);
                MPI_Barrier(WORLD);
                modes[way / 2](out, length, MPI_BYTE, next, way, WORLD, &requests[1]);
                if (!expected) {
                    MPI_Probe(previous, MPI_ANY_TAG, WORLD, &statuses[0]);
                    CHECK_EQ(bytes_in(&statuses[0]), length);
                    MPI_Irecv(in + 1, length + 4, MPI_BYTE, MPI_ANY_SOURCE, way, WORLD, &requests[0]);
                }
                MPI_Waitall(2, requests, statuses);
                CHECK(requests[0] == MPI_REQUEST_NULL && requests[1] == MPI_REQUEST_NULL);
                CHECK(statuses[0].MPI_SOURCE == previous && statuses[0].MPI_TAG == way && bytes_in(&statuses[0]) == length);
                verify(in + 1, length, previous + way);
                CHECK(in[0] == 7 && in[length + 1] == 7);
                free(out), free(in);
            }
    MPI_Finalize();
}
