// A long wait is mentioned and the job goes on, until the time limit, which shows the picture too.
// mpirun: --timeout 3 --mca stall_notice 0.5
// fails: a rank has waited for 0.5 s; this may be no fault, so the job goes on
// fails: the time limit of 3 s is reached
// fails: rank 0: computing, or polling
// fails: rank 1: in MPI_Bcast
#include "../check.h"

int main(void) {
    int flag = 0;
    MPI_Init(NULL, NULL);
    while (world_rank() == 0 && !flag) MPI_Iprobe(1, 0, MPI_COMM_WORLD, &flag, MPI_STATUS_IGNORE);
    MPI_Bcast(&flag, 1, MPI_INT, 0, MPI_COMM_WORLD);
    MPI_Finalize();
}
