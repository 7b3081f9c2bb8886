// ranks: 1
/* MPI_Pack, external32 and element counts. */
#include "check.h"

struct record {
    short small;
    long wide;
    long double precise;
};

/* At absolute addresses. */
static MPI_Datatype describe(struct record *record) {
    MPI_Datatype type, members[] = {MPI_SHORT, MPI_LONG, MPI_LONG_DOUBLE};
    MPI_Aint places[3];
    MPI_Get_address(&record->small, &places[0]);
    MPI_Get_address(&record->wide, &places[1]);
    MPI_Get_address(&record->precise, &places[2]);
    MPI_Type_create_struct(3, (int[]){1, 1, 1}, places, members, &type);
    MPI_Type_commit(&type);
    return type;
}

int main(void) {
    MPI_Init(NULL, NULL);
    return_errors();
    struct record record = {0x0102, -2, 1.5L};
    MPI_Datatype type = describe(&record);
    unsigned char packed[64];

    int position = 3, size;
    MPI_Pack_size(1, type, MPI_COMM_SELF, &size);
    CHECK_EQ(size, 26);
    CHECK_ERROR(MPI_Pack(MPI_BOTTOM, 1, type, packed, 28, &position, MPI_COMM_SELF), MPI_ERR_TRUNCATE);
    CHECK_OK(MPI_Pack(MPI_BOTTOM, 1, type, packed, 29, &position, MPI_COMM_SELF));
    CHECK_EQ(position, 29);
    record = (struct record){0};
    position = 3;
    CHECK_OK(MPI_Unpack(packed, 29, &position, MPI_BOTTOM, 1, type, MPI_COMM_SELF));
    CHECK(record.small == 0x0102 && record.wide == -2 && record.precise == 1.5L);

    const unsigned char external[22] = {1, 2, 0xff, 0xff, 0xff, 0xfe, 0x3f, 0xff, 0x80};
    MPI_Aint at = 0, external_size;
    MPI_Pack_external_size("external32", 1, type, &external_size);
    CHECK_OK(MPI_Pack_external("external32", MPI_BOTTOM, 1, type, packed, sizeof packed, &at));
    CHECK(at == 22 && external_size == 22 && !memcmp(packed, external, 22));
    record = (struct record){0};
    at = 0;
    CHECK_OK(MPI_Unpack_external("external32", external, 22, &at, MPI_BOTTOM, 1, type));
    CHECK(record.small == 0x0102 && record.wide == -2 && record.precise == 1.5L);
    CHECK_ERROR(MPI_Pack_external_size("native", 1, type, &at), MPI_ERR_UNSUPPORTED_DATAREP);

    MPI_Status status;
    int count;
    MPI_Sendrecv(packed, 10, MPI_PACKED, 0, 0, MPI_BOTTOM, 1, type, 0, 0, MPI_COMM_SELF, &status);
    MPI_Get_count(&status, type, &count);
    CHECK_EQ(count, MPI_UNDEFINED);
    MPI_Get_elements(&status, type, &count);
    CHECK_EQ(count, 2);
    MPI_Status_set_elements(&status, type, 7);
    MPI_Get_count(&status, MPI_BYTE, &count);
    CHECK_EQ(count, 54);
    MPI_Type_free(&type);
    MPI_Finalize();
}
