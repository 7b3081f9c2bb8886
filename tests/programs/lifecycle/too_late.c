// fails: MPI_Barrier: called after MPI_Finalize
#include "../check.h"

int main(void) {
    MPI_Init(NULL, NULL);
    MPI_Finalize();
    return MPI_Barrier(MPI_COMM_WORLD);
}
