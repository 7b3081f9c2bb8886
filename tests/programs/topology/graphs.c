// ranks: 4
#include "check.h"

#define CHECK_LIST(actual, ...) CHECK(!memcmp(actual, (int[]){__VA_ARGS__}, sizeof((int[]){__VA_ARGS__})))

static void whole_graph(void) {
    int index[] = {3, 3, 5}, edges[] = {2, 0, 2, 0, 0}, count, nodes, found_index[3], found[5] = {0};
    MPI_Comm graph;
    CHECK_ERROR(MPI_Graph_create(MPI_COMM_WORLD, 2, index, edges, 0, &graph), MPI_ERR_ARG);
    MPI_Graph_map(MPI_COMM_WORLD, 3, index, edges, &count);
    CHECK_EQ(count, world_rank() < 3 ? world_rank() : MPI_UNDEFINED);
    MPI_Graph_create(MPI_COMM_WORLD, 3, index, edges, 0, &graph);
    CHECK_EQ(graph == MPI_COMM_NULL, world_rank() == 3);
    if (graph == MPI_COMM_NULL) return;
    MPI_Graphdims_get(graph, &nodes, &count);
    CHECK(nodes == 3 && count == 5);
    MPI_Graph_neighbors_count(graph, 1, &count);
    CHECK_EQ(count, 0);
    MPI_Graph_neighbors(graph, 0, 2, found);
    CHECK_LIST(found, 2, 0, 0);
    MPI_Graph_get(graph, 3, 5, found_index, found);
    CHECK_LIST(found_index, 3, 3, 5);
    CHECK_LIST(found, 2, 0, 2, 0, 0);
}

/* Rank 3 names a ring, and rank 0 a second edge from 1 to 2 and a loop on 1. */
static void edges_reach_both_ends(void) {
    int me = world_rank(), in, out, weighted, sources[3], source_weights[3], targets[3], target_weights[3];
    MPI_Comm graph;
    MPI_Dist_graph_create(MPI_COMM_WORLD, me == 3 ? 4 : me == 0, me == 3 ? (int[]){0, 1, 2, 3} : (int[]){1},
                          me == 3 ? (int[]){1, 1, 1, 1} : (int[]){2}, me == 3 ? (int[]){1, 2, 3, 0} : (int[]){2, 1},
                          me == 3 ? (int[]){10, 11, 12, 13} : me == 0 ? (int[]){7, 8} : MPI_WEIGHTS_EMPTY,
                          MPI_INFO_NULL, 0, &graph);
    MPI_Dist_graph_neighbors_count(graph, &in, &out, &weighted);
    CHECK(weighted && in == ((int[]){1, 2, 2, 1})[me] && out == ((int[]){1, 3, 1, 1})[me]);
    MPI_Dist_graph_neighbors(graph, in, sources, source_weights, out, targets, target_weights);
    if (me == 1) {
        CHECK_LIST(sources, 1, 0);
        CHECK_LIST(targets, 2, 1, 2);
        CHECK_LIST(target_weights, 7, 8, 11);
    }
    int arrived[3];
    MPI_Neighbor_alltoall(target_weights, 1, MPI_INT, arrived, 1, MPI_INT, graph);
    CHECK(!memcmp(arrived, source_weights, in * sizeof(int)));
}

static void adjacent_edges_keep_their_order(void) {
    int me = world_rank(), in, out, weighted, sources[2], targets[2];
    int before[] = {(me + 3) % 4, (me + 2) % 4}, after[] = {(me + 2) % 4, (me + 1) % 4};
    MPI_Comm graph;
    MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, 2, before, MPI_UNWEIGHTED, 2, after, MPI_UNWEIGHTED, MPI_INFO_NULL, 1, &graph);
    MPI_Dist_graph_neighbors_count(graph, &in, &out, &weighted);
    CHECK(!weighted && in == 2 && out == 2);
    MPI_Dist_graph_neighbors(graph, 2, sources, MPI_UNWEIGHTED, 2, targets, MPI_UNWEIGHTED);
    CHECK_LIST(sources, before[0], before[1]);
    CHECK_LIST(targets, after[0], after[1]);
    CHECK_ERROR(MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, 1, (int[]){4}, MPI_UNWEIGHTED, 0, NULL, MPI_UNWEIGHTED,
                                               MPI_INFO_NULL, 0, &graph), MPI_ERR_RANK);
}

int main(void) {
    MPI_Init(NULL, NULL);
    return_errors();
    whole_graph();
    edges_reach_both_ends();
    adjacent_edges_keep_their_order();
    MPI_Finalize();
}
