// ranks: 2
/* Rank 0 writes every other cell in one call while rank 1 writes the cells between, one by one. Nothing is lost. */
#include "check.h"

enum { CELLS = 400, ROUNDS = 20 };

static MPI_File open_on(MPI_Comm comm) {
    MPI_File file;
    CHECK_OK(MPI_File_open(comm, "data", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file));
    return file;
}

static void race(MPI_File file) {
    static int next = 1, cells[2 * CELLS];
    for (int round = 0; round < ROUNDS; round++, next++) {
        for (int i = 0; i < CELLS; i++) cells[i] = next;
        MPI_Barrier(MPI_COMM_WORLD);
        for (int i = 0; i < CELLS / 20 && world_rank() == 0; i++)
            CHECK_OK(MPI_File_write_at(file, 0, cells, CELLS, MPI_INT, MPI_STATUS_IGNORE));
        for (int i = 0; i < CELLS && world_rank() == 1; i++)
            CHECK_OK(MPI_File_write_at(file, 2 * i + 1, cells, 1, MPI_INT, MPI_STATUS_IGNORE));
        MPI_Barrier(MPI_COMM_WORLD);
        if (world_rank() == 0) continue;
        MPI_File_read_at(file, 0, cells, 2 * CELLS, MPI_INT, MPI_STATUS_IGNORE);
        for (int i = 0; i < 2 * CELLS; i++) CHECK_EQ(cells[i], next);
    }
}

int main(void) {
    MPI_Init(NULL, NULL);
    MPI_Datatype every_other;
    MPI_Type_create_resized(MPI_INT, 0, 2 * sizeof(int), &every_other);
    MPI_Type_commit(&every_other);
    MPI_Datatype own_view = world_rank() == 0 ? every_other : MPI_INT;

    MPI_File shared = open_on(MPI_COMM_WORLD);
    MPI_File_set_view(shared, 0, MPI_INT, own_view, "native", MPI_INFO_NULL);
    race(shared);

    MPI_File own = open_on(MPI_COMM_SELF);
    MPI_File_set_view(own, 0, MPI_INT, own_view, "native", MPI_INFO_NULL);
    MPI_File_set_view(shared, 0, MPI_INT, MPI_INT, "native", MPI_INFO_NULL);
    race(world_rank() == 0 ? own : shared);

    MPI_File_close(&shared);
    race(own);
    MPI_File_close(&own);
    MPI_Type_free(&every_other);
    MPI_Finalize();
}
