// ranks: 1
/* Every constructor's arguments come back from MPI_Type_get_contents, and its bounds are the standard's. */
#include "check.h"

static void expect(MPI_Datatype type, int combiner, int integer_count, const int *integers, int address_count,
                   const MPI_Aint *addresses, int size, MPI_Aint lb, MPI_Aint extent) {
    int counts[3], found, got_integers[16], got_size;
    MPI_Aint got_addresses[4], got_lb, got_extent;
    MPI_Datatype types[2];
    MPI_Type_get_envelope(type, &counts[0], &counts[1], &counts[2], &found);
    CHECK_EQ(found, combiner);
    CHECK_EQ(counts[0], integer_count);
    CHECK_EQ(counts[1], address_count);
    CHECK_OK(MPI_Type_get_contents(type, 16, 4, 2, got_integers, got_addresses, types));
    for (int i = 0; i < integer_count; i++) CHECK_EQ(got_integers[i], integers[i]);
    for (int i = 0; i < address_count; i++) CHECK_EQ(got_addresses[i], addresses[i]);
    CHECK(types[0] == MPI_INT);
    MPI_Type_size(type, &got_size);
    MPI_Type_get_extent(type, &got_lb, &got_extent);
    CHECK_EQ(got_size, size);
    CHECK_EQ(got_lb, lb);
    CHECK_EQ(got_extent, extent);
    MPI_Type_free(&type);
    CHECK(type == MPI_DATATYPE_NULL);
}

static void constructors(void) {
    MPI_Datatype type, members[] = {MPI_INT, MPI_DOUBLE};
    int lengths[] = {1, 2}, places[] = {5, -1};
    MPI_Aint bytes[] = {20, 0};
    MPI_Type_dup(MPI_INT, &type);
    expect(type, MPI_COMBINER_DUP, 0, NULL, 0, NULL, 4, 0, 4);
    MPI_Type_contiguous(3, MPI_INT, &type);
    expect(type, MPI_COMBINER_CONTIGUOUS, 1, (int[]){3}, 0, NULL, 12, 0, 12);
    MPI_Type_vector(3, 2, -4, MPI_INT, &type);
    expect(type, MPI_COMBINER_VECTOR, 3, (int[]){3, 2, -4}, 0, NULL, 24, -32, 40);
    MPI_Type_create_hvector(3, 2, 20, MPI_INT, &type);
    expect(type, MPI_COMBINER_HVECTOR, 2, (int[]){3, 2}, 1, bytes, 24, 0, 48);
    MPI_Type_indexed(2, lengths, places, MPI_INT, &type);
    expect(type, MPI_COMBINER_INDEXED, 5, (int[]){2, 1, 2, 5, -1}, 0, NULL, 12, -4, 28);
    MPI_Type_create_hindexed(2, lengths, bytes, MPI_INT, &type);
    expect(type, MPI_COMBINER_HINDEXED, 3, (int[]){2, 1, 2}, 2, bytes, 12, 0, 24);
    MPI_Type_create_indexed_block(2, 3, places, MPI_INT, &type);
    expect(type, MPI_COMBINER_INDEXED_BLOCK, 4, (int[]){2, 3, 5, -1}, 0, NULL, 24, -4, 36);
    MPI_Type_create_hindexed_block(2, 3, bytes, MPI_INT, &type);
    expect(type, MPI_COMBINER_HINDEXED_BLOCK, 2, (int[]){2, 3}, 2, bytes, 24, 0, 32);
    MPI_Type_create_struct(2, (int[]){2, 2}, bytes, members, &type);
    expect(type, MPI_COMBINER_STRUCT, 3, (int[]){2, 2, 2}, 2, bytes, 24, 0, 32);
    MPI_Type_create_resized(MPI_INT, 20, 0, &type);
    expect(type, MPI_COMBINER_RESIZED, 0, NULL, 2, bytes, 4, 20, 0);
    MPI_Type_create_subarray(2, (int[]){4, 5}, (int[]){2, 3}, lengths, MPI_ORDER_FORTRAN, MPI_INT, &type);
    expect(type, MPI_COMBINER_SUBARRAY, 8, (int[]){2, 4, 5, 2, 3, 1, 2, MPI_ORDER_FORTRAN}, 0, NULL, 24, 0, 80);
    int array[] = {6, 5, 2, 5, 7, MPI_DISTRIBUTE_BLOCK, MPI_DISTRIBUTE_CYCLIC, MPI_DISTRIBUTE_DFLT_DARG, 2, 2, 3, MPI_ORDER_C};
    MPI_Type_create_darray(6, 5, 2, array + 3, array + 5, array + 7, array + 9, MPI_ORDER_C, MPI_INT, &type);
    expect(type, MPI_COMBINER_DARRAY, 12, array, 0, NULL, 16, 0, 140);
}

static void large_counts(void) {
    MPI_Datatype inner, type, old;
    MPI_Count counts[4], large[3], size;
    int combiner, small;
    MPI_Type_contiguous(2, MPI_INT, &inner);
    MPI_Type_vector_c(5000000000, 1, 2, inner, &type);
    MPI_Type_free(&inner);
    MPI_Type_commit(&type);
    MPI_Type_size(type, &small);
    MPI_Type_size_c(type, &size);
    CHECK_EQ(small, MPI_UNDEFINED);
    CHECK_EQ(size, 40000000000);
    CHECK_ERROR(MPI_Type_get_envelope(type, &small, &small, &small, &combiner), MPI_ERR_TYPE);
    MPI_Type_get_envelope_c(type, &counts[0], &counts[1], &counts[2], &counts[3], &combiner);
    CHECK(counts[0] == 0 && counts[1] == 0 && counts[2] == 3 && counts[3] == 1);
    CHECK_OK(MPI_Type_get_contents_c(type, 0, 0, 3, 1, NULL, NULL, large, &old));
    CHECK(large[0] == 5000000000 && large[1] == 1 && large[2] == 2);
    expect(old, MPI_COMBINER_CONTIGUOUS, 1, (int[]){2}, 0, NULL, 8, 0, 8);
    MPI_Type_free(&type);
}

static void predefined_types(void) {
    MPI_Datatype type, again;
    char name[MPI_MAX_OBJECT_NAME];
    int length, size;
    MPI_Type_get_name(MPI_2INT, name, &length);
    CHECK_STR(name, "MPI_2INT");
    MPI_Type_get_name(MPI_DATATYPE_NULL, name, &length);
    CHECK_STR(name, "MPI_DATATYPE_NULL");
    MPI_Type_match_size(MPI_TYPECLASS_REAL, 8, &type);
    CHECK(type == MPI_REAL8);
    MPI_Type_get_value_index(MPI_SHORT, MPI_INT, &type);
    CHECK(type == MPI_SHORT_INT);
    MPI_Type_get_value_index(MPI_BYTE, MPI_INT, &type);
    CHECK(type == MPI_DATATYPE_NULL);
    MPI_Type_create_f90_complex(7, MPI_UNDEFINED, &type);
    MPI_Type_create_f90_complex(7, MPI_UNDEFINED, &again);
    MPI_Type_size(type, &size);
    CHECK(type == again && size == 16);
    CHECK_ERROR(MPI_Type_free(&type), MPI_ERR_TYPE);
    CHECK_ERROR(MPI_Type_create_f90_integer(99, &type), MPI_ERR_ARG);
}

static void bad_arguments(void) {
    MPI_Datatype type = MPI_INT;
    int one = 1, two = 2;
    CHECK_ERROR(MPI_Type_free(&type), MPI_ERR_TYPE);
    CHECK_ERROR(MPI_Type_contiguous(-1, MPI_INT, &type), MPI_ERR_COUNT);
    CHECK_ERROR(MPI_Type_contiguous(1, MPI_DATATYPE_NULL, &type), MPI_ERR_TYPE);
    CHECK_ERROR(MPI_Type_indexed(1, NULL, &one, MPI_INT, &type), MPI_ERR_ARG);
    CHECK_ERROR(MPI_Type_create_subarray(1, &two, &two, &one, MPI_ORDER_C, MPI_INT, &type), MPI_ERR_ARG);
    MPI_Type_contiguous(1, MPI_INT, &type);
    CHECK_ERROR(MPI_Send(&one, 1, type, 0, 0, MPI_COMM_SELF), MPI_ERR_TYPE);
    MPI_Type_free(&type);
}

int main(void) {
    MPI_Init(NULL, NULL);
    return_errors();
    constructors();
    large_counts();
    predefined_types();
    bad_arguments();
    MPI_Finalize();
}
