// ranks: 5
#include "members.h"

int main(void) {
    MPI_Init(NULL, NULL);
    return_errors();
    int me = world_rank(), odd = me % 2, result;
    MPI_Comm side, inter, made;
    MPI_Comm_split(MPI_COMM_WORLD, odd, 0, &side);

    /* The leaders are 2 and 3. Only they need a communicator in common, and all hear of their errors. */
    int leads = me / 2 == 1;
    CHECK_ERROR(MPI_Intercomm_create(side, 1, MPI_COMM_WORLD, 99, 0, &inter), MPI_ERR_RANK);
    CHECK_OK(MPI_Intercomm_create(side, 1, leads ? MPI_COMM_WORLD : MPI_COMM_NULL, leads ? 3 - odd : -9, 0, &inter));
    odd ? CHECK_MEMBERS(inter, 0, 2, 4) : CHECK_MEMBERS(inter, 1, 3);

    MPI_Request request;
    MPI_Comm_idup(inter, &made, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    odd ? CHECK_MEMBERS(made, 0, 2, 4) : CHECK_MEMBERS(made, 1, 3);
    MPI_Comm_compare(inter, made, &result);
    CHECK_EQ(result, MPI_CONGRUENT);
    MPI_Comm_compare(inter, side, &result);
    CHECK_EQ(result, MPI_UNEQUAL);

    MPI_Intercomm_merge(inter, !odd, &made);
    CHECK_MEMBERS(made, 1, 3, 0, 2, 4);
    MPI_Intercomm_merge(inter, 1, &made);
    CHECK_MEMBERS(made, 0, 2, 4, 1, 3);

    /* A colour that one side lacks gives no communicator. */
    MPI_Comm_split(inter, me == 4, -me, &made);
    if (me == 4) CHECK(made == MPI_COMM_NULL);
    else odd ? CHECK_MEMBERS(made, 2, 0) : CHECK_MEMBERS(made, 3, 1);

    MPI_Group remote, chosen = odd ? world_subgroup(1, (int[]){3}) : world_subgroup(2, (int[]){4, 0});
    MPI_Comm_create(inter, chosen, &made);
    if (me == 1 || me == 2) CHECK(made == MPI_COMM_NULL);
    else odd ? CHECK_MEMBERS(made, 4, 0) : CHECK_MEMBERS(made, 3);

    MPI_Comm_remote_group(inter, &remote);
    MPI_Group_size(remote, &result);
    CHECK_EQ(result, 2 + odd);
    CHECK_ERROR(MPI_Comm_remote_group(side, &remote), MPI_ERR_COMM);
    CHECK_ERROR(MPI_Intercomm_merge(side, 0, &made), MPI_ERR_COMM);
    CHECK_ERROR(MPI_Intercomm_create(inter, 0, MPI_COMM_WORLD, 0, 0, &made), MPI_ERR_COMM);
    MPI_Finalize();
}
