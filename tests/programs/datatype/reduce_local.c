// ranks: 1
/* Local reductions give what the C compiler computes. */
#include <complex.h>

#include "check.h"

enum { COUNT = 37 };

#define AGREES(type, datatype, op, value, result)                     \
    do {                                                              \
        type in[COUNT], inout[COUNT], expected[COUNT];                \
        for (int i = 0; i < 2 * COUNT; i++) *(i % 2 ? &in[i / 2] : &inout[i / 2]) = (value); \
        for (int i = 0; i < COUNT; i++) {                             \
            type a = in[i], b = inout[i];                             \
            expected[i] = (result);                                   \
        }                                                             \
        CHECK_OK(MPI_Reduce_local(in, inout, COUNT, datatype, op));   \
        for (int i = 0; i < COUNT; i++) CHECK(inout[i] == expected[i]); \
    } while (0)

static void subtract_every_other(void *in, void *inout, int *count, MPI_Datatype *type) {
    int size;
    MPI_Type_size(*type, &size);
    CHECK_EQ(size, 8);
    for (int item = 0; item < *count; item++)
        for (int i = 3 * item; i < 3 * item + 3; i += 2) ((int *)inout)[i] = ((int *)in)[i] - ((int *)inout)[i];
}

int main(void) {
    MPI_Init(NULL, NULL);
    return_errors();
    AGREES(char, MPI_CHAR, MPI_MAX, (char)(i * 37), a > b ? a : b);
    AGREES(unsigned long, MPI_UNSIGNED_LONG, MPI_MIN, -1ul * (i % 3), a < b ? a : b);
    AGREES(_Bool, MPI_C_BOOL, MPI_LXOR, i % 3, a != b);
    AGREES(long double, MPI_LONG_DOUBLE, MPI_SUM, i / 7.0L, a + b);
    AGREES(long double, MPI_LONG_DOUBLE, MPI_MIN, i % 5 - 2 + 1e-18L * i, a < b ? a : b);
    AGREES(long double complex, MPI_C_LONG_DOUBLE_COMPLEX, MPI_PROD, i + (3 - i) * I, a * b);
    AGREES(float complex, MPI_C_FLOAT_COMPLEX, MPI_PROD, i + (3 - i) * I, a * b);

    struct { short value; int index; } in[] = {{1, 5}, {2, 5}, {3, 5}}, inout[] = {{2, 7}, {2, 7}, {2, 7}};
    MPI_Reduce_local(in, inout, 3, MPI_SHORT_INT, MPI_MAXLOC);
    CHECK(inout[0].index == 7 && inout[1].index == 5 && inout[2].index == 5 && inout[2].value == 3);

    MPI_Datatype every_other;
    MPI_Op op;
    int commutes, left[] = {10, 20, 30, 40, 50, 60}, right[] = {1, 2, 3, 4, 5, 6};
    MPI_Type_vector(2, 1, 2, MPI_INT, &every_other);
    MPI_Type_commit(&every_other);
    MPI_Op_create(subtract_every_other, 0, &op);
    MPI_Op_commutative(op, &commutes);
    MPI_Reduce_local(left, right, 2, every_other, op);
    CHECK(!commutes && !memcmp(right, (int[]){9, 2, 27, 36, 5, 54}, sizeof right));
    MPI_Reduce_local(left, right, 2, every_other, MPI_SUM);
    CHECK(!memcmp(right, (int[]){19, 2, 57, 76, 5, 114}, sizeof right));
    MPI_Op_free(&op);
    MPI_Type_free(&every_other);

    op = MPI_SUM;
    CHECK_ERROR(MPI_Op_free(&op), MPI_ERR_OP);
    CHECK_ERROR(MPI_Reduce_local(left, right, 1, MPI_FLOAT, MPI_BAND), MPI_ERR_OP);
    CHECK_ERROR(MPI_Reduce_local(left, right, 1, MPI_INT, MPI_REPLACE), MPI_ERR_OP);
    MPI_Finalize();
}
