// fails: rankwire: rank 1 on
// fails: MPI_Send: count is -3, which is not 0 or more
#include "check.h"

int main(void) {
    MPI_Init(NULL, NULL);
    if (world_rank() == 1) MPI_Send(NULL, -3, MPI_INT, 0, 0, MPI_COMM_WORLD);
    MPI_Finalize();
}
