// ranks: 1 3
/* Short and interrupted calls, a full disk and missing locks, injected by replacing the C library's functions. */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "check.h"

enum { COUNT = 30000 };

static atomic_int stuttering, write_error, read_error, no_locks, calls;

static ssize_t transfer(long call, int error, int descriptor, const void *bytes, size_t size, off64_t offset) {
    if (stuttering && calls++ % 3 == 0) error = EINTR;
    if (error) return errno = error, -1;
    return syscall(call, descriptor, bytes, stuttering && size > 999 ? 999 : size, offset);
}

ssize_t pwrite64(int descriptor, const void *bytes, size_t size, off64_t offset) {
    return transfer(SYS_pwrite64, write_error, descriptor, bytes, size, offset);
}

ssize_t pread64(int descriptor, void *bytes, size_t size, off64_t offset) {
    return transfer(SYS_pread64, read_error, descriptor, bytes, size, offset);
}

int fcntl(int descriptor, int command, ...) {
    va_list rest;
    va_start(rest, command);
    void *argument = va_arg(rest, void *);
    va_end(rest);
    if (no_locks && command >= F_OFD_GETLK && command <= F_OFD_SETLKW) return errno = ENOLCK, -1;
    if (stuttering && command == F_OFD_SETLKW && calls++ % 2) return errno = EINTR, -1;
    return syscall(SYS_fcntl, descriptor, command, argument);
}

static int out[COUNT], in[COUNT];

/* Each rank has one of every size + 1 integers, which leaves gaps. */
static MPI_File open_interleaved(void) {
    MPI_File file;
    MPI_Datatype tile;
    int mode = MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE;
    CHECK_OK(MPI_File_open(MPI_COMM_WORLD, "data", mode, MPI_INFO_NULL, &file));
    MPI_Type_create_resized(MPI_INT, 0, (world_size() + 1) * sizeof(int), &tile);
    MPI_Type_commit(&tile);
    CHECK_OK(MPI_File_set_view(file, world_rank() * sizeof(int), MPI_INT, tile, "native", MPI_INFO_NULL));
    MPI_Type_free(&tile);
    return file;
}

static void round_trips(void) {
    MPI_File file = open_interleaved();
    for (int collective = 0; collective < 2; collective++) {
        for (int i = 0; i < COUNT; i++) out[i] = i * 8 + world_rank() * 2 + collective;
        CHECK_OK((collective ? MPI_File_write_at_all : MPI_File_write_at)(file, 0, out, COUNT, MPI_INT, MPI_STATUS_IGNORE));
        MPI_Barrier(MPI_COMM_WORLD);
        CHECK_OK((collective ? MPI_File_read_at : MPI_File_read_at_all)(file, 0, in, COUNT, MPI_INT, MPI_STATUS_IGNORE));
        CHECK(!memcmp(in, out, sizeof in));
    }
    CHECK_ERROR(MPI_File_set_atomicity(file, 1), no_locks ? MPI_ERR_UNSUPPORTED_OPERATION : MPI_SUCCESS);
    CHECK_OK(MPI_File_close(&file));
}

/* The calls of the last rank fail; all ranks of a collective access must hear of it. */
static void failures(int error, int class) {
    MPI_File file = open_interleaved();
    MPI_Request request;
    int failing = world_rank() == world_size() - 1;
    write_error = failing ? error : 0;
    CHECK_ERROR(MPI_File_write_at(file, 0, out, COUNT, MPI_INT, MPI_STATUS_IGNORE), failing ? class : MPI_SUCCESS);
    CHECK_ERROR(MPI_File_write_at_all(file, 0, out, COUNT, MPI_INT, MPI_STATUS_IGNORE), class);
    CHECK_OK(MPI_File_iwrite_at_all(file, 0, out, COUNT, MPI_INT, &request));
    CHECK_ERROR(MPI_Wait(&request, MPI_STATUS_IGNORE), class);
    write_error = 0;
    CHECK_OK(MPI_File_write_at_all(file, 0, out, COUNT, MPI_INT, MPI_STATUS_IGNORE));
    read_error = failing ? EIO : 0;
    CHECK_ERROR(MPI_File_read_at_all(file, 0, in, COUNT, MPI_INT, MPI_STATUS_IGNORE), MPI_ERR_IO);
    read_error = 0;
    CHECK_ERROR(MPI_File_read_at_all(file, 0, in, failing ? -1 : COUNT, MPI_INT, MPI_STATUS_IGNORE), MPI_ERR_COUNT);
    CHECK_OK(MPI_File_close(&file));
}

int main(void) {
    MPI_Init(NULL, NULL);
    stuttering = 1;
    round_trips();
    CHECK(calls > 100);
    stuttering = 0;
    no_locks = 1;
    round_trips();
    no_locks = 0;
    failures(ENOSPC, MPI_ERR_NO_SPACE);
    failures(EDQUOT, MPI_ERR_QUOTA);
    MPI_Finalize();
}
