// A buffered send returns at once and takes room until it is delivered; a communicator's buffer comes before the process's.
#include "../traffic.h"

enum { LONG = 1 << 20, ROOM = LONG + MPI_BSEND_OVERHEAD };

int main(void) {
    MPI_Init(NULL, NULL);
    return_errors();
    char *data = malloc(LONG), *rooms[2] = {malloc(ROOM), malloc(ROOM)};
    if (world_rank() == 0) {
        void *given;
        int size, flag;
        MPI_Count large;
        MPI_Request flushes[2];
        MPI_Buffer_attach_c(rooms[0], ROOM);
        CHECK_ERROR(MPI_Buffer_attach(rooms[1], ROOM), MPI_ERR_BUFFER);
        CHECK_OK(MPI_Bsend(fill(data, LONG, 0), LONG, MPI_BYTE, 1, 0, WORLD));
        CHECK_ERROR(MPI_Bsend(data, LONG, MPI_BYTE, 1, 0, WORLD), MPI_ERR_BUFFER);
        MPI_Comm_attach_buffer_c(WORLD, rooms[1], ROOM);
        CHECK_OK(MPI_Bsend(fill(data, LONG, 1), LONG, MPI_BYTE, 1, 0, WORLD));
        MPI_Buffer_iflush(&flushes[0]), MPI_Comm_iflush_buffer(WORLD, &flushes[1]);
        MPI_Testany(2, flushes, &size, &flag, MPI_STATUS_IGNORE);
        CHECK(!flag);
        MPI_Barrier(WORLD);
        MPI_Waitall(2, flushes, MPI_STATUSES_IGNORE);
        CHECK_OK(MPI_Bsend(fill(data, LONG, 2), LONG, MPI_BYTE, 1, 0, WORLD));
        MPI_Comm_flush_buffer(WORLD), MPI_Buffer_flush();
        MPI_Comm_detach_buffer(WORLD, &given, &size);
        CHECK(given == rooms[1] && size == ROOM);
        MPI_Buffer_detach_c(&given, &large);
        CHECK(given == rooms[0] && large == ROOM);
        MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0);
        MPI_Buffer_detach(&given, &size);
        CHECK(given == MPI_BUFFER_AUTOMATIC);
        /* Finalizing delivers what is left. */
        MPI_Buffer_attach(rooms[0], ROOM);
        CHECK_OK(MPI_Bsend(fill(data, LONG, 3), LONG, MPI_BYTE, 1, 0, WORLD));
    } else {
        MPI_Barrier(WORLD);
        for (int seed = 0; seed < 4; seed++) {
            MPI_Recv(data, LONG, MPI_BYTE, 0, 0, WORLD, MPI_STATUS_IGNORE);
            verify(data, LONG, seed);
        }
    }
    MPI_Finalize();
}
