// ranks: 1 2 3 5 9
/* The collectives that only move data, in all forms, at lengths on both sides of the switch points. */
#include "forms.h"

#define WORLD MPI_COMM_WORLD
enum { MOST = 9 };
static int rank, size, root, n, in_place;
static int *out, *in;

/* Blocks of different lengths, some empty, in descending order with gaps. */
static int counts[MOST], displs[MOST];
static void lay_out(int shift) {
    for (int r = 0; r < size; r++) counts[r] = n * ((r + shift) % 3) / 2, displs[r] = (size - 1 - r) * (n + 1);
}
static void reset(void) { clear(in, size * (n + 1)); }

static void bcast(void) {
    reset();
    if (rank == root) fill(in, n, root, 0);
    RUN(Bcast, Ibcast, in, n, MPI_INT, root, WORLD);
    CHECK_BLOCK(in, n, root, 0);
    CHECK_EQ(in[n], UNTOUCHED);
}

static void gather(void) {
    int here = in_place && rank == root;
    MPI_Datatype only_at_root = rank == root ? MPI_INT : MPI_DATATYPE_NULL;
    reset();
    fill(here ? in + rank * n : out, n, rank, 0);
    RUN(Gather, Igather, here ? MPI_IN_PLACE : out, n, MPI_INT, in, n, only_at_root, root, WORLD);
    for (int r = 0; r < size && rank == root; r++) CHECK_BLOCK(in + r * n, n, r, 0);

    reset(), lay_out(1);
    fill(here ? in + displs[rank] : out, counts[rank], rank, 1);
    RUN(Gatherv, Igatherv, here ? MPI_IN_PLACE : out, counts[rank], MPI_INT, in, rank == root ? counts : NULL,
        rank == root ? displs : NULL, only_at_root, root, WORLD);
    for (int r = 0; r < size && rank == root; r++) {
        CHECK_BLOCK(in + displs[r], counts[r], r, 1);
        CHECK_EQ(in[displs[r] + counts[r]], UNTOUCHED);
    }
}

static void scatter(void) {
    int here = in_place && rank == root;
    reset();
    for (int r = 0; r < size; r++) fill(out + r * n, n, rank, r);
    RUN_C(Scatter, Iscatter, out, n, MPI_INT, here ? MPI_IN_PLACE : in, n, MPI_INT, root, WORLD);
    CHECK_BLOCK(here ? out + rank * n : in, n, root, rank);

    reset(), lay_out(2);
    for (int r = 0; r < size; r++) fill(out + displs[r], counts[r], rank, r);
    RUN(Scatterv, Iscatterv, out, counts, displs, MPI_INT, here ? MPI_IN_PLACE : in, counts[rank], MPI_INT, root, WORLD);
    CHECK_BLOCK(here ? out + displs[rank] : in, counts[rank], root, rank);
}

static void allgather(void) {
    reset();
    fill(in_place ? in + rank * n : out, n, rank, 2);
    RUN(Allgather, Iallgather, in_place ? MPI_IN_PLACE : out, n, MPI_INT, in, n, MPI_INT, WORLD);
    for (int r = 0; r < size; r++) CHECK_BLOCK(in + r * n, n, r, 2);

    reset(), lay_out(1);
    MPI_Count large_counts[MOST];
    MPI_Aint large_displs[MOST];
    for (int r = 0; r < size; r++) large_counts[r] = counts[r], large_displs[r] = displs[r];
    fill(in_place ? in + displs[rank] : out, counts[rank], rank, 3);
    RUN_C(Allgatherv, Iallgatherv, in_place ? MPI_IN_PLACE : out, counts[rank], MPI_INT, in, large_counts, large_displs,
          MPI_INT, WORLD);
    for (int r = 0; r < size; r++) {
        CHECK_BLOCK(in + displs[r], counts[r], r, 3);
        CHECK_EQ(in[displs[r] + counts[r]], UNTOUCHED);
    }
}

static void alltoall(void) {
    int *source = in_place ? in : out, bytes[MOST];
    void *sendbuf = in_place ? MPI_IN_PLACE : out;
    reset();
    for (int r = 0; r < size; r++) fill(source + r * n, n, rank, r);
    RUN(Alltoall, Ialltoall, sendbuf, n, MPI_INT, in, n, MPI_INT, WORLD);
    for (int r = 0; r < size; r++) CHECK_BLOCK(in + r * n, n, r, rank);

    MPI_Datatype types[MOST];
    lay_out(rank);
    for (int r = 0; r < size; r++) bytes[r] = displs[r] * sizeof(int), types[r] = counts[r] ? MPI_INT : MPI_DATATYPE_NULL;
    for (int typed = 0; typed < 2; typed++) {
        reset();
        for (int r = 0; r < size; r++) fill(source + displs[r], counts[r], rank, r);
        if (typed) RUN(Alltoallw, Ialltoallw, sendbuf, counts, bytes, types, in, counts, bytes, types, WORLD);
        else RUN(Alltoallv, Ialltoallv, sendbuf, counts, displs, MPI_INT, in, counts, displs, MPI_INT, WORLD);
        for (int r = 0; r < size; r++) {
            CHECK_BLOCK(in + displs[r], counts[r], r, rank);
            CHECK_EQ(in[displs[r] + counts[r]], UNTOUCHED);
        }
    }
}

/* Each rank's row arrives as a column. */
static void differing_datatypes(void) {
    MPI_Datatype strided, column;
    MPI_Type_vector(n, 1, size, MPI_INT, &strided);
    MPI_Type_create_resized(strided, 0, sizeof(int), &column);
    MPI_Type_commit(&column);
    reset(), fill(out, n, rank, 4);
    RUN(Allgather, Iallgather, out, n, MPI_INT, in, 1, column, WORLD);
    for (int i = 0; i < n * size; i++) CHECK_EQ(in[i], value(i % size, 4, i / size));
    MPI_Type_free(&strided), MPI_Type_free(&column);
}

int main(void) {
    const int lengths[] = {0, 1, 7, 300, 20001};
    MPI_Init(NULL, NULL);
    rank = world_rank(), size = world_size();
    for (int l = 0; l < LENGTH(lengths); l++) {
        n = lengths[l];
        out = ints(size * (n + 1)), in = ints(size * (n + 1));
        for (int turn = 0; turn < 2 * FORMS; turn++) {
            form = turn % FORMS, in_place = turn / FORMS, root = (turn + l) % size;
            RUN(Barrier, Ibarrier, WORLD);
            bcast(), gather(), scatter(), allgather(), alltoall(), differing_datatypes();
        }
        free(out), free(in);
    }
    MPI_Finalize();
}
