// ranks: 1 4
/* Individual and shared pointers, and work that goes on while a rank is outside the library. */
#include <sys/stat.h>
#include <unistd.h>

#include "check.h"

enum { RECORDS = 200, LARGE = 1 << 20 };

static MPI_File open_integers(const char *name, int mode) {
    MPI_File file;
    CHECK_OK(MPI_File_open(MPI_COMM_WORLD, name, mode, MPI_INFO_NULL, &file));
    CHECK_OK(MPI_File_set_view(file, 0, MPI_INT, MPI_INT, "native", MPI_INFO_NULL));
    return file;
}

static void await_size(const char *name, long size) {
    for (struct stat status; stat(name, &status) || status.st_size < size;) usleep(1000);
}

static void shared_pointer(void) {
    int rank = world_rank(), size = world_size(), seen[4] = {0}, all[4 * RECORDS], mine[4] = {rank, rank, rank, rank};
    MPI_File file = open_integers("log", MPI_MODE_CREATE | MPI_MODE_RDWR);
    MPI_Offset position;
    /* The others must get the pointer from rank 0 while it makes no calls. */
    if (rank == 0) await_size("log", (size - 1) * RECORDS * sizeof(int));
    for (int i = 0; i < RECORDS; i++) CHECK_OK(MPI_File_write_shared(file, &rank, 1, MPI_INT, MPI_STATUS_IGNORE));
    CHECK_OK(MPI_File_write_ordered(file, mine, rank + 1, MPI_INT, MPI_STATUS_IGNORE));
    MPI_File_get_position_shared(file, &position);
    CHECK_EQ(position, size * RECORDS + size * (size + 1) / 2);
    MPI_File_read(file, all, size * RECORDS, MPI_INT, MPI_STATUS_IGNORE);
    for (int i = 0; i < size * RECORDS; i++) seen[all[i]]++;
    for (int i = 0; i < size; i++) CHECK_EQ(seen[i], RECORDS);
    CHECK_OK(MPI_File_seek_shared(file, -size * (size + 1) / 2, MPI_SEEK_END));
    CHECK_OK(MPI_File_read_ordered_begin(file, all, rank + 1, MPI_INT));
    CHECK_ERROR(MPI_File_read_all_end(file, all, MPI_STATUS_IGNORE), MPI_ERR_IO);
    CHECK_OK(MPI_File_read_ordered_end(file, all, MPI_STATUS_IGNORE));
    CHECK(!memcmp(all, mine, (rank + 1) * sizeof(int)));
    MPI_File_close(&file);

    MPI_File_open(MPI_COMM_WORLD, "log", MPI_MODE_WRONLY | MPI_MODE_APPEND | MPI_MODE_SEQUENTIAL | MPI_MODE_DELETE_ON_CLOSE, MPI_INFO_NULL, &file);
    CHECK_ERROR(MPI_File_write_at(file, 0, mine, 1, MPI_INT, MPI_STATUS_IGNORE), MPI_ERR_UNSUPPORTED_OPERATION);
    CHECK_OK(MPI_File_set_view(file, MPI_DISPLACEMENT_CURRENT, MPI_INT, MPI_INT, "native", MPI_INFO_NULL));
    MPI_Offset displacement;
    MPI_File_get_byte_offset(file, 0, &displacement);
    CHECK_EQ(displacement, position * sizeof(int));
    MPI_File_close(&file);
}

static void individual_pointer(void) {
    MPI_File file = open_integers("cells", MPI_MODE_CREATE | MPI_MODE_RDWR);
    MPI_Datatype tile;
    MPI_Offset position, offset;
    MPI_Type_vector(2, 2, 3, MPI_INT, &tile);
    MPI_Type_commit(&tile);
    MPI_File_set_size(file, 8 + 13 * sizeof(int));
    MPI_File_set_view(file, 8, MPI_INT, tile, "native", MPI_INFO_NULL);
    MPI_Type_free(&tile);
    CHECK_OK(MPI_File_seek(file, -4, MPI_SEEK_END));
    MPI_File_get_position(file, &position);
    MPI_File_get_byte_offset(file, position, &offset);
    CHECK(position == 6 && offset == 8 + 8 * sizeof(int));
    CHECK_ERROR(MPI_File_seek(file, -7, MPI_SEEK_CUR), MPI_ERR_ARG);
    CHECK_ERROR(MPI_File_read_at(file, 1ll << 61, &position, 1, MPI_INT, MPI_STATUS_IGNORE), MPI_ERR_ARG);
    MPI_File_close(&file);
}

static void background(void) {
    static int data[LARGE];
    MPI_File file = open_integers("large", MPI_MODE_CREATE | MPI_MODE_WRONLY | MPI_MODE_DELETE_ON_CLOSE);
    MPI_Request requests[2];
    MPI_File_iwrite_at(file, world_rank() * LARGE, data, LARGE, MPI_INT, &requests[0]);
    await_size("large", world_size() * sizeof data);
    MPI_File_iwrite_at_all(file, (world_size() + world_rank()) * LARGE, data, LARGE, MPI_INT, &requests[1]);
    await_size("large", 2 * world_size() * sizeof data);
    CHECK_OK(MPI_Waitall(2, requests, MPI_STATUSES_IGNORE));
    MPI_File_close(&file);
}

int main(void) {
    MPI_Init(NULL, NULL);
    shared_pointer();
    individual_pointer();
    background();
    MPI_Finalize();
}
