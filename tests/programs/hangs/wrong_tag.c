// compile: -g
// fails: mpirun: deadlock
// fails: rank 0: in MPI_Finalize at wrong_tag.c:13
// fails: rank 1: in MPI_Recv at wrong_tag.c:12, waiting to receive from rank 0, tag 8, on MPI_COMM_WORLD
// fails: near miss: rank 0 sent tag 7; rank 1 waits for tag 8
#include "../check.h"

int main(void) {
    int word = 0;
    MPI_Init(NULL, NULL);
    if (world_rank() == 0) MPI_Send(&word, 1, MPI_INT, 1, 7, MPI_COMM_WORLD);
    else MPI_Recv(&word, 1, MPI_INT, 0, 8, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Finalize();
}
