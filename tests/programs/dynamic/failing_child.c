// ranks: 1
// fails: aborted the job with code 7
#include "self.h"

int main(int argc, char **argv) {
    MPI_Init(NULL, NULL);
    if (parent() != MPI_COMM_NULL) MPI_Abort(MPI_COMM_WORLD, 7);
    MPI_Barrier(spawn(argv[0], "child", 1, MPI_INFO_NULL, MPI_COMM_WORLD));
    MPI_Finalize();
}
