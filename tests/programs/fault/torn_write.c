/* Ranks die in the middle of writing to shared memory, and nobody sees half a message or waits for the rest. */
// ranks: 6
// mpirun: --with-ft ulfm
#include <sys/mman.h>
#include <unistd.h>

#include "fault.h"

enum { LONG = 1 << 20 };
static char data[LONG];

static void die_on_fault(int number) { (void)number, die(); }

/* A buffer whose second half cannot be read. */
static char *trap(int size) {
    char *pages = mmap(NULL, 2 * LONG, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(mprotect(pages + LONG, LONG, PROT_NONE) == 0);
    signal(SIGSEGV, die_on_fault);
    return pages + LONG - size / 2;
}

int main(void) {
    MPI_Comm trio;
    MPI_Init(NULL, NULL);
    return_errors();
    int rank = world_rank();
    MPI_Comm_split(MPI_COMM_WORLD, rank < 3, rank, &trio);
    for (int i = 0; i < 100; i++) MPI_Barrier(trio);
    CHECK_OK(MPIX_Comm_agree(MPI_COMM_WORLD, &(int){0}));

    /* In a lane, in a chunk, and in a stream of chunks. */
    const int sizes[] = {1000, 20000, LONG};
    if (rank >= 3) MPI_Send(trap(sizes[rank - 3]), sizes[rank - 3], MPI_CHAR, 0, 0, MPI_COMM_WORLD);
    for (int from = 3; from < 6 && rank == 0; from++)
        CHECK_ERROR(MPI_Recv(data, LONG, MPI_CHAR, from, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE), MPIX_ERR_PROC_FAILED);
    CHECK(rank < 3);

    CHECK_OK(MPIX_Comm_agree(trio, &(int){0}));
    CHECK_ERROR(MPI_Bcast(rank == 2 ? trap(8000) : data, 8000, MPI_CHAR, 2, trio), MPIX_ERR_PROC_FAILED);

    memset(data, rank, LONG);
    CHECK_OK(MPI_Sendrecv_replace(data, LONG, MPI_CHAR, !rank, 1, !rank, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
    CHECK(data[0] == !rank && data[LONG - 1] == !rank);
    CHECK_OK(MPI_Finalize());
}
