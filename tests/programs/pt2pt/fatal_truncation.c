// By default an error ends the job, saying who, what and why.
// fails: rankwire: rank 1 on
// fails: MPI_Recv: a message of 4096 bytes (from rank 0, tag 7) does not fit the buffer of 1024 bytes
#include "../traffic.h"

int main(void) {
    static char buffer[4096];
    MPI_Init(NULL, NULL);
    if (world_rank() == 0) MPI_Send(buffer, 4096, MPI_BYTE, 1, 7, WORLD);
    else MPI_Recv(buffer, 1024, MPI_BYTE, 0, 7, WORLD, MPI_STATUS_IGNORE);
    MPI_Finalize();
}
