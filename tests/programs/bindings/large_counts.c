// ranks: 1
// Numbers beyond 32 bits pass through the _c and _x forms, and are MPI_UNDEFINED to the plain ones.
#include "check.h"

#define BIG ((MPI_Count)1 << 33)

static MPI_Datatype type;

static void expect(MPI_Count size, MPI_Count lb, MPI_Count extent) {
    MPI_Count got[4];
    int narrow;
    MPI_Type_size_x(type, &got[0]);
    MPI_Type_size(type, &narrow);
    CHECK(got[0] == size && narrow == MPI_UNDEFINED);
    MPI_Type_get_extent_c(type, &got[0], &got[1]);
    MPI_Type_get_extent_x(type, &got[2], &got[3]);
    CHECK(got[0] == lb && got[1] == extent && got[2] == lb && got[3] == extent);
}

static void constructors(void) {
    const MPI_Count lengths[] = {BIG, 1}, places[] = {2, 2 * BIG}, sizes[] = {2 * BIG};
    const MPI_Datatype bytes[] = {MPI_BYTE, MPI_BYTE};
    MPI_Type_create_hvector_c(2, BIG, 2 * BIG, MPI_BYTE, &type);
    expect(2 * BIG, 0, 3 * BIG);
    MPI_Type_indexed_c(2, lengths, places, MPI_SHORT, &type);
    expect(2 * BIG + 2, 4, 4 * BIG - 2);
    MPI_Type_create_hindexed_c(2, lengths, places, MPI_BYTE, &type);
    expect(BIG + 1, 2, 2 * BIG - 1);
    MPI_Type_create_struct_c(2, lengths, places, bytes, &type);
    expect(BIG + 1, 2, 2 * BIG - 1);
    MPI_Type_create_indexed_block_c(2, BIG, places, MPI_SHORT, &type);
    expect(4 * BIG, 4, 6 * BIG - 4);
    MPI_Type_create_hindexed_block_c(2, BIG, places, MPI_BYTE, &type);
    expect(2 * BIG, 2, 3 * BIG - 2);
    MPI_Type_create_subarray_c(1, sizes, lengths, places, MPI_ORDER_C, MPI_BYTE, &type);
    expect(BIG, 0, 2 * BIG);
    const int block = MPI_DISTRIBUTE_BLOCK, by_default = MPI_DISTRIBUTE_DFLT_DARG, two = 2;
    MPI_Type_create_darray_c(2, 1, 1, sizes, &block, &by_default, &two, MPI_ORDER_C, MPI_BYTE, &type);
    expect(BIG, 0, 2 * BIG);
    MPI_Type_create_resized_c(type, -BIG, BIG, &type);
    expect(BIG, -BIG, BIG);

    MPI_Count got[4];
    MPI_Aint lb, extent;
    MPI_Type_get_true_extent(type, &lb, &extent);
    MPI_Type_get_true_extent_c(type, &got[0], &got[1]);
    MPI_Type_get_true_extent_x(type, &got[2], &got[3]);
    CHECK(lb == BIG && extent == BIG && got[0] == BIG && got[1] == BIG && got[2] == BIG && got[3] == BIG);
    CHECK_EQ(MPI_Aint_diff(MPI_Aint_add(lb, BIG), 1), 2 * BIG - 1);
}

static void counts_of_a_status(void) {
    MPI_Status status = {0};
    MPI_Count count;
    int narrow;
    MPI_Type_contiguous_c(2, MPI_INT, &type);
    MPI_Type_commit(&type);
    MPI_Status_set_elements_x(&status, type, BIG);
    MPI_Get_elements_c(&status, type, &count);
    CHECK_EQ(count, BIG);
    MPI_Get_count_c(&status, type, &count);
    MPI_Get_count(&status, type, &narrow);
    CHECK(count == BIG / 2 && narrow == MPI_UNDEFINED);
}

static void packing(void) {
    int value = 7, packed, back;
    MPI_Count size, position = 0;
    MPI_Pack_size_c(BIG, MPI_INT, MPI_COMM_SELF, &size);
    CHECK_EQ(size, 4 * BIG);
    MPI_Pack_c(&value, 1, MPI_INT, &packed, sizeof packed, &position, MPI_COMM_SELF);
    CHECK_EQ(position, sizeof packed);
    position = 0;
    MPI_Unpack_c(&packed, sizeof packed, &position, &back, 1, MPI_INT, MPI_COMM_SELF);
    CHECK_EQ(back, 7);
}

static void subtract(void *left, void *right, MPI_Count *count, MPI_Datatype *datatype) {
    CHECK_EQ(*count, 1);
    *(int *)right = *(int *)left - *(int *)right;
}

static int native_extent(MPI_Datatype datatype, MPI_Aint *extent, void *state) {
    MPI_Aint lb;
    return MPI_Type_get_extent(datatype, &lb, extent);
}

static void callbacks(void) {
    int left = 5, right = 3;
    MPI_Op op;
    MPI_Op_create_c(subtract, 0, &op);
    MPI_Reduce_local(&left, &right, 1, MPI_INT, op);
    CHECK_EQ(right, 2);
    for (int expected = MPI_SUCCESS, round = 0; round < 2; round++, expected = MPI_ERR_DUP_DATAREP)
        CHECK_ERROR(MPI_Register_datarep_c("mine", MPI_CONVERSION_FN_NULL_C, MPI_CONVERSION_FN_NULL_C, native_extent, NULL),
                    expected);
}

static void send_buffers(void) {
    static char room[1000];
    void *address;
    MPI_Count size;
    MPI_Session session;
    MPI_Comm_attach_buffer(MPI_COMM_SELF, room, 1000);
    MPI_Comm_detach_buffer_c(MPI_COMM_SELF, &address, &size);
    CHECK(address == room && size == 1000);
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Session_attach_buffer(session, room, 999);
    MPI_Session_detach_buffer_c(session, &address, &size);
    CHECK(address == room && size == 999);
    MPI_Session_finalize(&session);
}

int main(void) {
    MPI_Init(NULL, NULL);
    constructors();
    counts_of_a_status();
    packing();
    callbacks();
    send_buffers();
    MPI_Finalize();
}
