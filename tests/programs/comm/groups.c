// ranks: 4
#include "members.h"

int main(void) {
    MPI_Init(NULL, NULL);
    return_errors();
    MPI_Group world, odd = world_subgroup(2, (int[]){3, 1}), made;
    MPI_Comm_group(MPI_COMM_WORLD, &world);

    int rank, result, translated[4];
    MPI_Group_rank(odd, &rank);
    CHECK_EQ(rank, ((int[]){MPI_UNDEFINED, 1, MPI_UNDEFINED, 0})[world_rank()]);
    MPI_Group_translate_ranks(world, 4, (int[]){3, MPI_PROC_NULL, 0, 1}, odd, translated);
    CHECK(!memcmp(translated, (int[]){0, MPI_PROC_NULL, MPI_UNDEFINED, 1}, sizeof translated));

    MPI_Group_range_incl(world, 1, (int[][3]){{3, 0, -2}}, &made);
    MPI_Group_compare(made, odd, &result);
    CHECK_EQ(result, MPI_IDENT);
    MPI_Group_free(&made);
    MPI_Group_range_excl(world, 2, (int[][3]){{0, 0, 1}, {2, 3, 5}}, &made);
    MPI_Group_compare(made, odd, &result);
    CHECK_EQ(result, MPI_SIMILAR);
    MPI_Group_free(&made);

    MPI_Group_union(odd, world, &made);
    MPI_Group_translate_ranks(made, 4, (int[]){0, 1, 2, 3}, world, translated);
    CHECK(!memcmp(translated, (int[]){3, 1, 0, 2}, sizeof translated));
    MPI_Group_free(&made);

    MPI_Group even;
    MPI_Group_excl(world, 2, (int[]){1, 3}, &even);
    MPI_Group_intersection(even, odd, &made);
    CHECK(made == MPI_GROUP_EMPTY);
    CHECK_OK(MPI_Group_free(&made));
    CHECK(made == MPI_GROUP_NULL);
    MPI_Group_difference(world, odd, &made);
    MPI_Group_compare(made, even, &result);
    CHECK_EQ(result, MPI_IDENT);

    CHECK_ERROR(MPI_Group_incl(world, 2, (int[]){1, 1}, &made), MPI_ERR_RANK);
    CHECK_ERROR(MPI_Group_incl(world, -1, translated, &made), MPI_ERR_ARG);
    CHECK_ERROR(MPI_Group_translate_ranks(odd, 1, (int[]){2}, world, translated), MPI_ERR_RANK);
    made = odd;
    MPI_Group_free(&odd);
    CHECK_ERROR(MPI_Group_size(made, &result), MPI_ERR_GROUP);
    MPI_Finalize();
}
