// ranks: 1 3
/* Access modes, error classes, sizes and hints. */
#include <unistd.h>

#include "check.h"

static MPI_File file;

static int try_open(const char *name, int mode) {
    return MPI_File_open(MPI_COMM_WORLD, name, mode, MPI_INFO_NULL, &file);
}

static void expect_hint(const char *key, const char *expected) {
    MPI_Info info;
    char value[32] = "";
    int found;
    MPI_File_get_info(file, &info);
    MPI_Info_get_string(info, key, &(int){sizeof value}, value, &found);
    CHECK_STR(value, expected);
    MPI_Info_free(&info);
}

static void expect_size(MPI_Offset expected) {
    MPI_Offset size;
    MPI_File_get_size(file, &size);
    CHECK_EQ(size, expected);
}

int main(void) {
    MPI_Init(NULL, NULL);
    int create = MPI_MODE_CREATE | MPI_MODE_WRONLY, number = 5;
    CHECK_ERROR(try_open("data", MPI_MODE_RDONLY), MPI_ERR_NO_SUCH_FILE);
    CHECK(file == MPI_FILE_NULL);
    CHECK_ERROR(try_open(".", MPI_MODE_RDONLY), MPI_ERR_BAD_FILE);
    CHECK_ERROR(try_open("data", MPI_MODE_CREATE | MPI_MODE_RDONLY), MPI_ERR_AMODE);
    CHECK_ERROR(MPI_File_delete("data", MPI_INFO_NULL), MPI_ERR_NO_SUCH_FILE);
    if (world_size() > 1) CHECK_ERROR(try_open("data", world_rank() ? create : MPI_MODE_RDWR), MPI_ERR_NOT_SAME);

    CHECK_OK(try_open("ufs:data", create | MPI_MODE_EXCL));
    CHECK_ERROR(MPI_File_read(file, &number, 1, MPI_INT, MPI_STATUS_IGNORE), MPI_ERR_ACCESS);
    CHECK_ERROR(MPI_File_set_view(file, 0, MPI_INT, MPI_INT, "none", MPI_INFO_NULL), MPI_ERR_UNSUPPORTED_DATAREP);
    CHECK_OK(MPI_File_write_all(file, &number, 1, MPI_INT, MPI_STATUS_IGNORE));
    CHECK_OK(MPI_File_preallocate(file, 5000));
    CHECK_OK(MPI_File_preallocate(file, 10));
    expect_size(5000);
    CHECK_OK(MPI_File_set_size(file, 6));
    expect_size(6);
    CHECK_OK(MPI_File_sync(file));

    MPI_Info info;
    MPI_Info_create(&info);
    MPI_Info_set(info, "cb_buffer_size", world_rank() ? "1" : " 65536 ");
    MPI_Info_set(info, "cb_nodes", "1");
    MPI_Info_set(info, "romio_cb_write", "Disable");
    MPI_Info_set(info, "romio_cb_read", "nonsense");
    MPI_File_set_info(file, info);
    MPI_Info_free(&info);
    expect_hint("cb_buffer_size", "65536");
    expect_hint("cb_nodes", "1");
    expect_hint("romio_cb_write", "disable");
    expect_hint("romio_cb_read", "automatic");
    MPI_File_close(&file);

    CHECK_ERROR(try_open("data", create | MPI_MODE_EXCL), MPI_ERR_FILE_EXISTS);
    CHECK_OK(try_open("data", MPI_MODE_RDONLY | MPI_MODE_DELETE_ON_CLOSE));
    CHECK_ERROR(MPI_File_write(file, &number, 1, MPI_INT, MPI_STATUS_IGNORE), MPI_ERR_READ_ONLY);
    number = 0;
    MPI_File_read(file, &number, 1, MPI_INT, MPI_STATUS_IGNORE);
    CHECK_EQ(number, 5);
    MPI_File_close(&file);
    CHECK(access("data", F_OK) != 0);
    CHECK_ERROR(MPI_File_sync(file), MPI_ERR_FILE);
    MPI_Finalize();
}
