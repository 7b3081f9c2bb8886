// ranks: 1
/* external32 and a registered representation, in views with gaps. */
#include "check.h"

/* The registered representation stores each long as one byte. */
static int extent(MPI_Datatype type, MPI_Aint *bytes, void *state) {
    *bytes = 1;
    return type == MPI_LONG && state ? MPI_SUCCESS : MPI_ERR_TYPE;
}

static int widen(void *memory, MPI_Datatype type, int count, void *file, MPI_Offset position, void *state) {
    for (int i = 0; i < count; i++) ((long *)memory)[position + i] = ((signed char *)file)[i];
    return type == MPI_LONG && state ? MPI_SUCCESS : MPI_ERR_TYPE;
}

static int narrow(void *memory, MPI_Datatype type, int count, void *file, MPI_Offset position, void *state) {
    for (int i = 0; i < count; i++) ((signed char *)file)[i] = ((long *)memory)[position + i];
    return type == MPI_LONG && state ? MPI_SUCCESS : MPI_ERR_TYPE;
}

/* Writes 1, -2, 3 into the first and third of every three longs. */
static void round_trip(const char *representation, const char *expected, int size) {
    MPI_File file;
    MPI_Datatype tile;
    MPI_Status status;
    MPI_Request request;
    MPI_Aint tile_extent;
    long out[] = {1, -2, 3}, in[5] = {0};
    char bytes[64];
    int count, mode = MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE;
    MPI_Type_vector(2, 1, 2, MPI_LONG, &tile);
    MPI_Type_commit(&tile);
    MPI_File_open(MPI_COMM_SELF, "data", mode, MPI_INFO_NULL, &file);
    CHECK_OK(MPI_File_set_view(file, 0, MPI_LONG, tile, representation, MPI_INFO_NULL));
    MPI_File_get_type_extent(file, tile, &tile_extent);
    CHECK_EQ(tile_extent, 3 * size / 4);
    CHECK_OK(MPI_File_write_all(file, out, 3, MPI_LONG, &status));
    CHECK_OK(MPI_File_iread_at(file, 0, in, 5, MPI_LONG, &request));
    CHECK_OK(MPI_Wait(&request, &status));
    MPI_Get_count(&status, MPI_LONG, &count);
    CHECK(count == 3 && !memcmp(in, out, sizeof out) && in[3] == 0);
    if (size == 4) CHECK_ERROR(MPI_File_write(file, &count, 1, MPI_INT, &status), MPI_ERR_CONVERSION);

    MPI_File_set_view(file, 0, MPI_BYTE, MPI_BYTE, "native", MPI_INFO_NULL);
    MPI_File_read(file, bytes, sizeof bytes, MPI_BYTE, &status);
    MPI_Get_count(&status, MPI_BYTE, &count);
    CHECK(count == size && !memcmp(bytes, expected, size));
    MPI_File_close(&file);
    MPI_Type_free(&tile);
}

int main(void) {
    MPI_Init(NULL, NULL);
    int state;
    round_trip("external32", "\0\0\0\1\0\0\0\0\xff\xff\xff\xfe\0\0\0\3", 16);
    CHECK_OK(MPI_Register_datarep("tiny", widen, narrow, extent, &state));
    CHECK_ERROR(MPI_Register_datarep("tiny", widen, narrow, extent, &state), MPI_ERR_DUP_DATAREP);
    round_trip("tiny", "\1\0\xfe\3", 4);
    MPI_Finalize();
}
