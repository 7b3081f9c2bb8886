/* A rank dies holding locks, in the middle of an accumulate. Every wait on its windows and partitions ends. */
// ranks: 3
// mpirun: --with-ft ulfm
#include <sys/mman.h>

#include "fault.h"

enum { COUNT = 1 << 16, VICTIM = 2 };
static long exposed[COUNT], data[COUNT];

static void die_on_fault(int number) { (void)number, die(); }

static MPI_Win window(MPI_Comm comm, int shared) {
    MPI_Win win;
    long *base;
    if (shared) MPI_Win_allocate(sizeof data, sizeof(long), MPI_INFO_NULL, comm, &base, &win);
    else MPI_Win_create(exposed, sizeof exposed, sizeof(long), MPI_INFO_NULL, comm, &win);
    MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
    return win;
}

int main(void) {
    MPI_Request fetch, partitions;
    MPI_Group world, victim;
    MPI_Comm survivors;
    MPI_Init(NULL, NULL);
    return_errors();
    int rank = world_rank();
    MPI_Win mapped = window(MPI_COMM_WORLD, 1), remote = window(MPI_COMM_WORLD, 0), active = window(MPI_COMM_WORLD, 0);
    MPI_Comm_group(MPI_COMM_WORLD, &world);
    MPI_Group_incl(world, 1, &(int){VICTIM}, &victim);
    MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, mapped);
    MPI_Win_lock(MPI_LOCK_SHARED, VICTIM, 0, remote);
    if (rank == VICTIM) MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 1, 0, mapped);
    if (rank == 0) MPI_Psend_init(data, 2, COUNT / 2, MPI_LONG, VICTIM, 0, MPI_COMM_WORLD, MPI_INFO_NULL, &partitions);
    if (rank == 1) MPI_Precv_init(data, 2, COUNT / 2, MPI_LONG, VICTIM, 0, MPI_COMM_WORLD, MPI_INFO_NULL, &partitions);
    if (rank != VICTIM) MPI_Start(&partitions);
    if (rank == 1) MPI_Win_post(victim, 0, active);
    CHECK_OK(MPIX_Comm_agree(MPI_COMM_WORLD, &(int){0}));

    if (rank == VICTIM) {
        char *half = mmap(NULL, sizeof data, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        CHECK(mprotect(half + sizeof data / 2, sizeof data / 2, PROT_NONE) == 0);
        signal(SIGSEGV, die_on_fault);
        MPI_Accumulate(half, COUNT, MPI_LONG, 0, 0, COUNT, MPI_LONG, MPI_SUM, mapped);
        FAIL("the victim lives");
    } else if (rank == 0) {
        CHECK_ERROR(MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 1, 0, mapped), MPIX_ERR_PROC_FAILED);
        CHECK_ERROR(MPI_Win_start(victim, 0, active), MPIX_ERR_PROC_FAILED);
    } else {
        CHECK_ERROR(MPI_Win_wait(active), MPIX_ERR_PROC_FAILED);
    }
    CHECK_ERROR(MPI_Wait(&partitions, MPI_STATUS_IGNORE), MPIX_ERR_PROC_FAILED);
    CHECK_OK(MPI_Request_free(&partitions));
    MPI_Accumulate(data, COUNT, MPI_LONG, 0, 0, COUNT, MPI_LONG, MPI_SUM, mapped);
    CHECK_ERROR(MPI_Win_flush(0, mapped), MPIX_ERR_PROC_FAILED);
    MPI_Rget(data, COUNT, MPI_LONG, VICTIM, 0, COUNT, MPI_LONG, remote, &fetch);
    CHECK_ERROR(MPI_Wait(&fetch, MPI_STATUS_IGNORE), MPIX_ERR_PROC_FAILED);
    CHECK_ERROR(MPI_Win_unlock(VICTIM, remote), MPIX_ERR_PROC_FAILED);
    CHECK_ERROR(MPI_Win_fence(0, active), MPIX_ERR_PROC_FAILED);
    CHECK_OK(MPI_Win_free(&mapped));
    CHECK_OK(MPI_Win_free(&remote));
    CHECK_OK(MPI_Win_free(&active));

    MPIX_Comm_shrink(MPI_COMM_WORLD, &survivors);
    MPI_Win fresh = window(survivors, 0);
    MPI_Win_fence(0, fresh);
    MPI_Put(&(long){rank + 5}, 1, MPI_LONG, !rank, 0, 1, MPI_LONG, fresh);
    CHECK_OK(MPI_Win_fence(0, fresh));
    CHECK_EQ(exposed[0], !rank + 5);
    CHECK_OK(MPI_Win_free(&fresh));
    CHECK_OK(MPI_Finalize());
}
