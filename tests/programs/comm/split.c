// ranks: 5
#include <limits.h>

#include "members.h"

static void keys_order_and_ranks_break_ties(void) {
    int me = world_rank(), keys[] = {INT_MAX, 0, INT_MIN, 0, INT_MAX}, colors[] = {INT_MAX, 0, INT_MAX, MPI_UNDEFINED, INT_MAX};
    MPI_Comm part;
    MPI_Comm_split(MPI_COMM_WORLD, colors[me], keys[me], &part);
    if (me == 3) CHECK(part == MPI_COMM_NULL);
    if (me == 1) CHECK_MEMBERS(part, 1);
    if (me % 2 == 0) CHECK_MEMBERS(part, 2, 0, 4);
    if (me != 3) MPI_Comm_free(&part);
    CHECK_ERROR(MPI_Comm_split(MPI_COMM_WORLD, -5, 0, &part), MPI_ERR_ARG);
}

static void create_takes_disjoint_groups(void) {
    int me = world_rank();
    MPI_Group group = me == 2 ? MPI_GROUP_EMPTY : world_subgroup(2, me < 2 ? (int[]){1, 0} : (int[]){3, 4});
    MPI_Comm part;
    MPI_Comm_create(MPI_COMM_WORLD, group, &part);
    if (me == 2) CHECK(part == MPI_COMM_NULL);
    if (me < 2) CHECK_MEMBERS(part, 1, 0);
    if (me > 2) CHECK_MEMBERS(part, 3, 4);
    if (me != 2) CHECK_ERROR(MPI_Comm_create(MPI_COMM_SELF, group, &part), MPI_ERR_GROUP);
}

/* Both leaders are rank 0 of their groups and use one tag, and the second is first to speak. */
static void groups_with_one_tag_stay_apart(void) {
    int me = world_rank();
    MPI_Group first = world_subgroup(2, (int[]){0, 2}), second = world_subgroup(2, (int[]){1, 2});
    MPI_Comm with_first, with_second;
    for (double until = MPI_Wtime() + 0.02; me == 0 && MPI_Wtime() < until;) continue;
    if (me == 0 || me == 2) MPI_Comm_create_group(MPI_COMM_WORLD, first, 7, &with_first);
    if (me == 1 || me == 2) MPI_Comm_create_group(MPI_COMM_WORLD, second, 7, &with_second);
    if (me == 0 || me == 2) CHECK_MEMBERS(with_first, 0, 2);
    if (me == 1 || me == 2) CHECK_MEMBERS(with_second, 1, 2);
}

static MPI_Comm split_type(int type, const char *key, const char *value) {
    MPI_Info info;
    MPI_Comm part;
    MPI_Info_create(&info);
    MPI_Info_set(info, key, value);
    CHECK_OK(MPI_Comm_split_type(MPI_COMM_WORLD, type, -world_rank(), info, &part));
    MPI_Info_free(&info);
    return part;
}

static void types_and_hints(void) {
    const char *resource = "mpi_hw_resource_type";
    CHECK_MEMBERS(split_type(MPI_COMM_TYPE_SHARED, "ignored", "1"), 4, 3, 2, 1, 0);
    CHECK_MEMBERS(split_type(MPI_COMM_TYPE_HW_GUIDED, resource, "mpi_shared_memory"), 4, 3, 2, 1, 0);
    CHECK_MEMBERS(split_type(MPI_COMM_TYPE_RESOURCE_GUIDED, "mpi_pset_name", "mpi://SELF"), world_rank());
    CHECK(split_type(MPI_COMM_TYPE_RESOURCE_GUIDED, "mpi_pset_name", "no://such") == MPI_COMM_NULL);
    CHECK(split_type(MPI_COMM_TYPE_HW_GUIDED, resource, "abacus") == MPI_COMM_NULL);
    MPI_Comm part;
    CHECK_ERROR(MPI_Comm_split_type(MPI_COMM_WORLD, 12345, 0, MPI_INFO_NULL, &part), MPI_ERR_ARG);
}

int main(void) {
    MPI_Init(NULL, NULL);
    return_errors();
    keys_order_and_ranks_break_ties();
    create_takes_disjoint_groups();
    groups_with_one_tag_stay_apart();
    types_and_hints();
    MPI_Finalize();
}
