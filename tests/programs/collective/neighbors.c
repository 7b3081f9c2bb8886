// ranks: 1 2 3 6
/* On a grid, what is sent down an axis arrives from above, also where both neighbours are the same rank. */
#include "forms.h"

enum { N = 3, SIDES = 4 };

static void on_grid(int periodic) {
    int dims[2] = {0, 0}, periods[2] = {periodic, 1}, from[SIDES], out[SIDES * N], in[SIDES * N], rank = world_rank();
    int counts[SIDES], displs[SIDES];
    MPI_Aint bytes[SIDES];
    MPI_Datatype types[SIDES];
    MPI_Comm grid;
    MPI_Dims_create(world_size(), 2, dims);
    MPI_Cart_create(MPI_COMM_WORLD, 2, dims, periods, 0, &grid);
    for (int axis = 0; axis < 2; axis++) MPI_Cart_shift(grid, axis, 1, &from[2 * axis], &from[2 * axis + 1]);
    for (int s = 0; s < SIDES; s++) {
        counts[s] = N, displs[s] = s * N, bytes[s] = s * N * sizeof(int), types[s] = MPI_INT;
        fill(out + s * N, N, rank, s);
    }
    for (int call = 0; call < 5; call++) {
        clear(in, SIDES * N);
        if (call == 0) RUN(Neighbor_allgather, Ineighbor_allgather, out, N, MPI_INT, in, N, MPI_INT, grid);
        if (call == 1) RUN(Neighbor_allgatherv, Ineighbor_allgatherv, out, N, MPI_INT, in, counts, displs, MPI_INT, grid);
        if (call == 2) RUN_C(Neighbor_alltoall, Ineighbor_alltoall, out, N, MPI_INT, in, N, MPI_INT, grid);
        if (call == 3) RUN(Neighbor_alltoallv, Ineighbor_alltoallv, out, counts, displs, MPI_INT, in, counts, displs, MPI_INT, grid);
        if (call == 4) RUN(Neighbor_alltoallw, Ineighbor_alltoallw, out, counts, bytes, types, in, counts, bytes, types, grid);
        for (int s = 0; s < SIDES; s++) {
            if (from[s] == MPI_PROC_NULL) CHECK_EQ(in[s * N], UNTOUCHED);
            else CHECK_BLOCK(in + s * N, N, from[s], call < 2 ? 0 : s ^ 1);
        }
    }
    MPI_Comm_free(&grid);
}

/* Two edges to the next rank pair up in order. */
static void on_graph(void) {
    int rank = world_rank(), size = world_size(), next = (rank + 1) % size, last = (rank + size - 1) % size;
    int to[2] = {next, next}, from[2] = {last, last}, weights[2] = {1, 1}, out[2 * N], in[2 * N];
    MPI_Comm graph;
    MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, 2, from, weights, 2, to, weights, MPI_INFO_NULL, 0, &graph);
    for (int edge = 0; edge < 2; edge++) fill(out + edge * N, N, rank, edge);
    RUN(Neighbor_alltoall, Ineighbor_alltoall, out, N, MPI_INT, in, N, MPI_INT, graph);
    for (int edge = 0; edge < 2; edge++) CHECK_BLOCK(in + edge * N, N, last, edge);
    MPI_Comm_free(&graph);
}

int main(void) {
    MPI_Init(NULL, NULL);
    for (form = 0; form < FORMS; form++) on_grid(0), on_grid(1), on_graph();
    MPI_Finalize();
}
