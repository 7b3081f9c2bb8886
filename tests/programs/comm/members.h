/* Finds out who is in a communicator by talking over it, so that no test has to trust a group. */
#include "check.h"

/* Checks that the ranks which `comm` addresses are these ranks of the world, in this order. */
static inline void check_members(MPI_Comm comm, int count, const int *expected) {
    int inter, size, me = world_rank(), found[64];
    MPI_Comm_test_inter(comm, &inter);
    (inter ? MPI_Comm_remote_size : MPI_Comm_size)(comm, &size);
    CHECK_EQ(size, count);
    MPI_Allgather(&me, 1, MPI_INT, found, 1, MPI_INT, comm);
    for (int rank = 0; rank < count; rank++) CHECK_EQ(found[rank], expected[rank]);
}

#define CHECK_MEMBERS(comm, ...) check_members(comm, LENGTH(((int[]){__VA_ARGS__})), (int[]){__VA_ARGS__})

static inline MPI_Group world_subgroup(int count, const int *ranks) {
    MPI_Group world, part;
    MPI_Comm_group(MPI_COMM_WORLD, &world);
    MPI_Group_incl(world, count, ranks, &part);
    MPI_Group_free(&world);
    return part;
}
