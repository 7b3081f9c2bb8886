// ranks: 2 5
/* Each side of an intercommunicator gets the other's data. */
#include "forms.h"

static MPI_Comm both;
static int side, rank, size, remote;

static void rooted(int n, int *out, int *in, int root_side) {
    int is_root = side == root_side && rank == size - 1, served = side != root_side;
    int root = served ? remote - 1 : is_root ? MPI_ROOT : MPI_PROC_NULL;
    MPI_Datatype type = served || is_root ? MPI_INT : MPI_DATATYPE_NULL;

    fill(clear(in, n), is_root ? n : 0, 7, 7);
    RUN(Bcast, Ibcast, in, n, type, root, both);
    CHECK_BLOCK(in, served ? n : 0, 7, 7);

    fill(out, n, rank, side);
    RUN(Gather, Igather, out, n, type, in, n, type, root, both);
    for (int r = 0; r < remote && is_root; r++) CHECK_BLOCK(in + r * n, n, r, !side);
    RUN(Reduce, Ireduce, out, in, n, type, MPI_MAX, root, both);
    CHECK_BLOCK(in, is_root ? n : 0, remote - 1, !side);

    for (int r = 0; r < remote; r++) fill(out + r * n, n, side, r);
    RUN(Scatter, Iscatter, out, n, type, in, n, type, root, both);
    CHECK_BLOCK(in, served ? n : 0, !side, rank);
}

static void everybody(int n, int *out, int *in) {
    RUN(Barrier, Ibarrier, both);
    fill(out, n, rank, side);
    RUN(Allgather, Iallgather, out, n, MPI_INT, in, n, MPI_INT, both);
    for (int r = 0; r < remote; r++) CHECK_BLOCK(in + r * n, n, r, !side);
    RUN(Allreduce, Iallreduce, out, in, n, MPI_INT, MPI_MAX, both);
    CHECK_BLOCK(in, n, remote - 1, !side);

    for (int r = 0; r < remote; r++) fill(out + r * n, n, rank, r);
    RUN(Alltoall, Ialltoall, out, n, MPI_INT, in, n, MPI_INT, both);
    for (int r = 0; r < remote; r++) CHECK_BLOCK(in + r * n, n, r, rank);

    fill(out, n * size * remote, rank, side);
    RUN(Reduce_scatter_block, Ireduce_scatter_block, out, in, n * remote, MPI_INT, MPI_MAX, both);
    for (int i = 0; i < n * remote; i++) CHECK_EQ(in[i], value(remote - 1, !side, rank * n * remote + i));
}

int main(void) {
    MPI_Comm local;
    MPI_Init(NULL, NULL);
    side = world_rank() % 2;
    MPI_Comm_split(MPI_COMM_WORLD, side, 0, &local);
    MPI_Intercomm_create(local, 0, MPI_COMM_WORLD, !side, 0, &both);
    MPI_Comm_rank(both, &rank), MPI_Comm_size(both, &size), MPI_Comm_remote_size(both, &remote);
    for (int n = 1; n <= 40001; n += 40000) {
        int *out = ints(n * size * remote), *in = ints(n * size * remote);
        for (form = 0; form < FORMS; form++) rooted(n, out, in, 0), rooted(n, out, in, 1), everybody(n, out, in);
        free(out), free(in);
    }
    int one = 1, sum;
    MPI_Comm_set_errhandler(both, MPI_ERRORS_RETURN);
    CHECK_ERROR(MPI_Scan(&one, &sum, 1, MPI_INT, MPI_SUM, both), MPI_ERR_COMM);
    CHECK_ERROR(MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, both), MPI_ERR_BUFFER);
    MPI_Comm_free(&both), MPI_Comm_free(&local);
    MPI_Finalize();
}
