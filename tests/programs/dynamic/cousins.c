// ranks: 2
/* Two jobs that have never met are introduced by the parent that spawned both. */
#include "self.h"

int main(int argc, char **argv) {
    MPI_Init(NULL, NULL);
    MPI_Comm family, cousins;
    if (parent() == MPI_COMM_NULL) {
        MPI_Intercomm_merge(spawn(argv[0], "cousin", 2, MPI_INFO_NULL, MPI_COMM_SELF), 0, &family);
    } else {
        MPI_Intercomm_merge(parent(), 1, &family);
    }
    MPI_Intercomm_create(family, 0, MPI_COMM_WORLD, 1 - world_rank(), 5, &cousins);
    talk(cousins);

    /* A process has one identity, by whichever way it became known. */
    MPI_Comm all;
    MPI_Group ours, everyone, common;
    int size;
    MPI_Intercomm_merge(cousins, 0, &all);
    MPI_Comm_group(family, &ours);
    MPI_Comm_group(all, &everyone);
    MPI_Group_intersection(everyone, ours, &common);
    MPI_Group_size(common, &size);
    CHECK_EQ(size, 3);
    MPI_Allreduce((int[]){1}, &size, 1, MPI_INT, MPI_SUM, all);
    CHECK_EQ(size, 6);
    MPI_Finalize();
}
