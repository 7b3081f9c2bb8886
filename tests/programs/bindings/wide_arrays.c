// The collectives that take arrays, whose elements are wider in the _c forms. Each is called in all three ways.
#include "check.h"

static int rank, in[4], out[4];
static MPI_Request request;

static void reset(void) {
    for (int i = 0; i < 4; i++) in[i] = 10 * rank + i, out[i] = -1;
}

#define EXPECT(a, b, c, d)                                             \
    CHECK(out[0] == (a) && out[1] == (b) && out[2] == (c) && out[3] == (d)); \
    reset()

#define EACH_WAY(blocking, nonblocking, persistent, expectation, ...) \
    blocking(__VA_ARGS__);                                            \
    expectation;                                                      \
    nonblocking(__VA_ARGS__, &request);                               \
    MPI_Wait(&request, MPI_STATUS_IGNORE);                            \
    expectation;                                                      \
    persistent(__VA_ARGS__, MPI_INFO_NULL, &request);                 \
    MPI_Start(&request);                                              \
    MPI_Wait(&request, MPI_STATUS_IGNORE);                            \
    MPI_Request_free(&request);                                       \
    expectation

int main(void) {
    MPI_Init(NULL, NULL);
    rank = world_rank();
    reset();
    const MPI_Comm world = MPI_COMM_WORLD;
    const MPI_Count ones[] = {1, 1};
    const MPI_Aint from[] = {2, 0}, to[] = {3, 1}, from_bytes[] = {8, 0}, to_bytes[] = {12, 4};
    const MPI_Datatype ints[] = {MPI_INT, MPI_INT};
    const int narrow_ones[] = {1, 1}, narrow_to[] = {3, 1}, mine = from[rank];

    EACH_WAY(MPI_Allgatherv, MPI_Iallgatherv, MPI_Allgatherv_init, EXPECT(-1, 10, -1, 0),
             in, 1, MPI_INT, out, narrow_ones, narrow_to, MPI_INT, world);
    EACH_WAY(MPI_Gatherv_c, MPI_Igatherv_c, MPI_Gatherv_init_c, EXPECT(-1, rank ? 10 : -1, -1, rank ? 0 : -1),
             in, 1, MPI_INT, out, ones, to, MPI_INT, 1, world);
    EACH_WAY(MPI_Scatterv_c, MPI_Iscatterv_c, MPI_Scatterv_init_c, EXPECT(10 + mine, -1, -1, -1),
             in, ones, from, MPI_INT, out, 1, MPI_INT, 1, world);
    EACH_WAY(MPI_Alltoallv_c, MPI_Ialltoallv_c, MPI_Alltoallv_init_c, EXPECT(-1, 10 + mine, -1, mine),
             in, ones, from, MPI_INT, out, ones, to, MPI_INT, world);
    EACH_WAY(MPI_Alltoallw_c, MPI_Ialltoallw_c, MPI_Alltoallw_init_c, EXPECT(-1, 10 + mine, -1, mine),
             in, ones, from_bytes, ints, out, ones, to_bytes, ints, world);
    EACH_WAY(MPI_Reduce_scatter_c, MPI_Ireduce_scatter_c, MPI_Reduce_scatter_init_c, EXPECT(10 + 2 * rank, -1, -1, -1),
             in, out, ones, MPI_INT, MPI_SUM, world);

    // Both ranks are neighbours of each, so the answers are as above.
    MPI_Comm graph;
    const int both[] = {0, 1};
    MPI_Dist_graph_create_adjacent(world, 2, both, narrow_ones, 2, both, narrow_ones, MPI_INFO_NULL, 0, &graph);
    EACH_WAY(MPI_Neighbor_allgatherv_c, MPI_Ineighbor_allgatherv_c, MPI_Neighbor_allgatherv_init_c,
             EXPECT(-1, 10, -1, 0), in, 1, MPI_INT, out, ones, to, MPI_INT, graph);
    EACH_WAY(MPI_Neighbor_alltoallv_c, MPI_Ineighbor_alltoallv_c, MPI_Neighbor_alltoallv_init_c,
             EXPECT(-1, 10 + mine, -1, mine), in, ones, from, MPI_INT, out, ones, to, MPI_INT, graph);
    EACH_WAY(MPI_Neighbor_alltoallw_c, MPI_Ineighbor_alltoallw_c, MPI_Neighbor_alltoallw_init_c,
             EXPECT(-1, 10 + mine, -1, mine), in, ones, from_bytes, ints, out, ones, to_bytes, ints, graph);
    MPI_Finalize();
}
