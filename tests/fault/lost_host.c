/* Works until some ranks fail, and replaces them. */
#include "fault/fault.h"

int main(int argc, char **argv) {
    MPI_Comm comm, inter;
    MPI_Init(&argc, &argv);
    return_errors();
    MPI_Comm_get_parent(&inter);
    if (inter == MPI_COMM_NULL) {
        CHECK_OK(MPIX_Comm_agree(MPI_COMM_WORLD, &(int){0}));
        puts("ready"), fflush(stdout);
        while (MPI_Barrier(MPI_COMM_WORLD) == MPI_SUCCESS) nanosleep(&(struct timespec){.tv_nsec = 10000000}, NULL);
        CHECK_OK(MPIX_Comm_shrink(MPI_COMM_WORLD, &comm));
        int lost = world_size() - size_of(comm);
        CHECK_OK(MPI_Comm_spawn(argv[0], MPI_ARGV_NULL, lost, MPI_INFO_NULL, 0, comm, &inter, MPI_ERRCODES_IGNORE));
        if (world_rank() == 0) printf("%d replaced\n", lost);
    }
    CHECK_OK(MPI_Comm_disconnect(&inter));
    CHECK_OK(MPI_Finalize());
}
