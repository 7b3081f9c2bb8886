// Locks exclude, shut nobody out, and need no call of the target's.
// ranks: 4
// mpirun:
// mpirun: --mca btl tcp,self --mca btl_tcp_if_include lo
#include "windows.h"
#include <sched.h>

static struct window w;

static int fetch(int rank, int index) {
    int value;
    MPI_Get(&value, 1, MPI_INT, rank, w.origins[rank] + index * sizeof(int), 1, MPI_INT, w.win);
    MPI_Win_flush(rank, w.win);
    return value;
}

static void store(int rank, int index, int value) {
    MPI_Put(&value, 1, MPI_INT, rank, w.origins[rank] + index * sizeof(int), 1, MPI_INT, w.win);
    MPI_Win_flush(rank, w.win);
}

static void readers_never_see_half_a_write(void) {
    for (int round = 0; round < 100; round++) {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, w.win);
        int value = fetch(0, 0) + 1;
        store(0, 0, value), sched_yield(), store(0, 1, value);
        MPI_Win_unlock(0, w.win);
        if (round % 2) MPI_Win_lock_all(0, w.win);
        else MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, w.win);
        CHECK_EQ(fetch(0, 1), fetch(0, 0));
        if (round % 2) MPI_Win_unlock_all(w.win);
        else MPI_Win_unlock(0, w.win);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    if (world_rank() == 0) CHECK_EQ(*(int *)w.base, 100 * world_size());
}

static void a_writer_gets_past_pollers(int lock, int index) {
    for (int seen = 0; !seen; MPI_Win_unlock(0, w.win)) {
        MPI_Win_lock(world_rank() == 1 ? MPI_LOCK_EXCLUSIVE : lock, 0, 0, w.win);
        if (world_rank() == 1) store(0, index, 1);
        seen = fetch(0, index);
    }
}

/* Rank 0 keeps its shared lock until rank 2 has had one, while rank 1 asks for an exclusive one. */
static void a_reader_gets_past_a_waiting_writer(void) {
    if (world_rank() == 0) MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, w.win);
    MPI_Barrier(MPI_COMM_WORLD);
    if (world_rank() == 0) MPI_Recv(NULL, 0, MPI_INT, 2, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (world_rank() == 1) MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, w.win), store(0, 4, 1);
    if (world_rank() == 2) {
        for (int i = 0; i < 200; i++) sched_yield();
        MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, w.win);
        CHECK_EQ(fetch(0, 4), 0);
        MPI_Send(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD);
    }
    if (world_rank() < 3) MPI_Win_unlock(0, w.win);
}

static void the_target_stays_outside_mpi(void) {
    MPI_Barrier(MPI_COMM_WORLD);
    if (world_rank() == 1) {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, w.win);
        store(0, 5, fetch(0, 0));
        MPI_Win_unlock(0, w.win);
    }
    volatile int *mine = w.base;
    while (world_rank() == 0 && mine[5] == 0) sched_yield();
    if (world_rank() == 0) CHECK_EQ(mine[5], 100 * world_size());
}

int main(void) {
    MPI_Init(NULL, NULL);
    for (enum kind kind = 0; kind < KINDS; kind++) {
        w = open_window(kind, 6 * sizeof(int));
        readers_never_see_half_a_write();
        a_writer_gets_past_pollers(MPI_LOCK_SHARED, 2);
        a_writer_gets_past_pollers(MPI_LOCK_EXCLUSIVE, 3);
        MPI_Barrier(MPI_COMM_WORLD);
        a_reader_gets_past_a_waiting_writer();
        the_target_stays_outside_mpi();
        close_window(&w);
    }
    MPI_Finalize();
}
