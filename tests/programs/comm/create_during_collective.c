// Making a communicator never takes the messages of a collective that is still under way, whatever their two numbers.
// ranks: 3
#include "../traffic.h"

int main(void) {
    MPI_Init(NULL, NULL);
    int rank = world_rank(), members[] = {1, 2};
    MPI_Group all, pair;
    MPI_Comm_group(WORLD, &all);
    MPI_Group_incl(all, 2, members, &pair);
    for (int earlier = 0; earlier < 4; earlier++) {
        MPI_Comm parent, child;
        MPI_Request request;
        double mine = rank + 0.5, gathered[3];
        MPI_Comm_dup(WORLD, &parent);
        for (int i = 0; i < earlier; i++) MPI_Barrier(parent);
        if (rank == 0) usleep(50000);
        MPI_Igather(&mine, 1, MPI_DOUBLE, gathered, 1, MPI_DOUBLE, 2, parent, &request);
        MPI_Comm_create(parent, pair, &child);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        CHECK(rank != 2 || (gathered[0] == 0.5 && gathered[1] == 1.5 && gathered[2] == 2.5));
        if (rank != 0) MPI_Barrier(child);
    }
    MPI_Finalize();
}
