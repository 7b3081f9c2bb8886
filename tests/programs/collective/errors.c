// ranks: 2 5
/* Bad arguments are refused before anything is sent, and lengths that differ fail without leaving anybody waiting. */
#include "forms.h"

#define WORLD MPI_COMM_WORLD

int main(void) {
    int out[40] = {0}, in[40], negative[5] = {-1, -1, -1, -1, -1}, displs[5] = {0};
    MPI_Request request;
    MPI_Init(NULL, NULL);
    return_errors();
    int rank = world_rank(), size = world_size();

    /* Only one rank makes these calls: they must not count as collective ones. */
    if (rank == 0) {
        CHECK_ERROR(MPI_Barrier(MPI_COMM_NULL), MPI_ERR_COMM);
        CHECK_ERROR(MPI_Bcast(in, 1, MPI_INT, size, WORLD), MPI_ERR_ROOT);
        CHECK_ERROR(MPI_Ibcast(in, 1, MPI_INT, MPI_ROOT, WORLD, &request), MPI_ERR_ROOT);
        CHECK_ERROR(MPI_Bcast(in, -1, MPI_INT, 0, WORLD), MPI_ERR_COUNT);
        CHECK_ERROR(MPI_Bcast(NULL, 1, MPI_INT, 0, WORLD), MPI_ERR_BUFFER);
        CHECK_ERROR(MPI_Gather(out, 1, MPI_INT, in, 1, MPI_DATATYPE_NULL, 0, WORLD), MPI_ERR_TYPE);
        CHECK_ERROR(MPI_Gather(MPI_IN_PLACE, 1, MPI_INT, in, 1, MPI_INT, 1, WORLD), MPI_ERR_BUFFER);
        CHECK_ERROR(MPI_Gatherv(out, 1, MPI_INT, in, negative, displs, MPI_INT, 0, WORLD), MPI_ERR_COUNT);
        CHECK_ERROR(MPI_Alltoall(in, 1, MPI_INT, in, 1, MPI_INT, WORLD), MPI_ERR_BUFFER);
        CHECK_ERROR(MPI_Alltoall_c(out, 1ll << 62, MPI_INT, in, 1ll << 62, MPI_INT, WORLD), MPI_ERR_COUNT);
        CHECK_ERROR(MPI_Allreduce(in, in, 2, MPI_INT, MPI_SUM, WORLD), MPI_ERR_BUFFER);
        CHECK_ERROR(MPI_Allreduce(out, in, 1, MPI_FLOAT, MPI_BAND, WORLD), MPI_ERR_OP);
        CHECK_ERROR(MPI_Neighbor_allgather(out, 1, MPI_INT, in, 1, MPI_INT, WORLD), MPI_ERR_TOPOLOGY);
    }

    for (int count = 1; count <= 9; count += 8) {
        clear(in, LENGTH(in));
        CHECK_ERROR(MPI_Bcast(rank ? in : out, rank ? 4 : count, MPI_INT, 0, WORLD), rank ? MPI_ERR_TRUNCATE : MPI_SUCCESS);
        CHECK_ERROR(MPI_Allreduce(out, in, rank == 1 ? count : 4, MPI_INT, MPI_SUM, WORLD), MPI_ERR_TRUNCATE);
        CHECK_EQ(in[rank == 1 && count > 4 ? count : 4], UNTOUCHED);
    }
    MPI_Igather(out, rank == 1 ? 2 : 1, MPI_INT, in, 1, MPI_INT, 0, WORLD, &request);
    CHECK_ERROR(MPI_Wait(&request, MPI_STATUS_IGNORE), rank ? MPI_SUCCESS : MPI_ERR_TRUNCATE);

    /* As in a receive, a block may be shorter than its place. */
    int counts[5] = {0, 1, 2, 3, 4};
    fill(out, 4, 0, 0);
    CHECK_OK(MPI_Scatterv(out, counts, displs, MPI_INT, clear(in, 9), 8, MPI_INT, 0, WORLD));
    CHECK_BLOCK(in, rank, 0, 0);
    CHECK_EQ(in[rank], UNTOUCHED);

    int total = rank;
    CHECK_OK(MPI_Allreduce(MPI_IN_PLACE, &total, 1, MPI_INT, MPI_SUM, WORLD));
    CHECK_EQ(total, size * (size - 1) / 2);
    MPI_Finalize();
}
