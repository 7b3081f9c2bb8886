// Updates of one element and of many are atomic with respect to each other, from every rank and thread.
// ranks: 1 3
// mpirun:
// mpirun: --mca btl tcp,self --mca btl_tcp_if_include lo
// compile: -pthread
#include "windows.h"
#include <pthread.h>
#include <stddef.h>

enum { THREADS = 2, ROUNDS = 400, WIDE = 40, EVERY = 100, PAIRS = 30001 };

struct cells {
    long counters[WIDE];
    double real;
    short swapped;
};

static struct window w;

static void *hammer(void *unused) {
    long ones[WIDE], last = -1, before;
    double half = 0.5;
    MPI_Aint at = w.origins[0];
    for (int i = 0; i < WIDE; i++) ones[i] = 1;
    for (int round = 0; round < ROUNDS; round++) {
        MPI_Fetch_and_op(ones, &before, MPI_LONG, 0, at, MPI_SUM, w.win);
        MPI_Accumulate(&half, 1, MPI_DOUBLE, 0, at + offsetof(struct cells, real), 1, MPI_DOUBLE, MPI_SUM, w.win);
        if (round % EVERY == 0) MPI_Accumulate(ones, WIDE, MPI_LONG, 0, at, WIDE, MPI_LONG, MPI_SUM, w.win);
        MPI_Win_flush_local(0, w.win);
        CHECK(before > last);
        last = before;
    }
    for (short seen = 0, expected, next, done = 0; done < 50; done += seen == expected) {
        expected = seen, next = seen + 1;
        MPI_Compare_and_swap(&next, &expected, &seen, MPI_SHORT, 0, at + offsetof(struct cells, swapped), w.win);
        MPI_Win_flush(0, w.win);
    }
    return unused;
}

static void nothing_is_lost(enum kind kind) {
    pthread_t threads[THREADS];
    w = open_window(kind, sizeof(struct cells));
    MPI_Win_lock_all(0, w.win);
    for (int i = 0; i < THREADS; i++) pthread_create(threads + i, NULL, hammer, NULL);
    for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
    MPI_Win_unlock_all(w.win);
    MPI_Win_fence(0, w.win);
    struct cells *cells = w.base;
    long all = world_rank() == 0 ? THREADS * world_size() : 0;
    CHECK_EQ(cells->counters[0], all * (ROUNDS + ROUNDS / EVERY));
    CHECK_EQ(cells->counters[WIDE - 1], all * (ROUNDS / EVERY));
    CHECK(cells->real == all * ROUNDS * 0.5);
    CHECK_EQ(cells->swapped, all * 50);
    close_window(&w);
}

/* Packets are not cut at the ends of these elements, which have 12 bytes. */
static void pairs_find_their_maximum(enum kind kind) {
    static struct { double value; int rank; } mine[PAIRS], before[PAIRS], *most;
    w = open_window(kind, sizeof mine);
    for (int i = 0; i < PAIRS; i++) mine[i].value = 1 + i + (i + world_rank()) % world_size(), mine[i].rank = world_rank();
    MPI_Win_fence(0, w.win);
    MPI_Get_accumulate(mine, PAIRS, MPI_DOUBLE_INT, before, PAIRS, MPI_DOUBLE_INT, 0, w.origins[0], PAIRS, MPI_DOUBLE_INT,
                       MPI_MAXLOC, w.win);
    MPI_Win_fence(0, w.win);
    most = w.base;
    for (int i = 0; i < PAIRS; i++) {
        CHECK(before[i].value == 0 || before[i].value == 1 + i + (i + before[i].rank) % world_size());
        if (world_rank() == 0) CHECK(most[i].value == i + world_size() && (i + most[i].rank + 1) % world_size() == 0);
    }
    close_window(&w);
}

static void odd_cases(enum kind kind) {
    int to = next_rank(), seven = 7, nine = 9, zero = 0, seen[3] = {-1, -1, -1};
    w = open_window(kind, 16);
    MPI_Aint misaligned = w.origins[to] + 1;
    MPI_Win_lock(MPI_LOCK_SHARED, to, 0, w.win);
    MPI_Compare_and_swap(&seven, &zero, seen, MPI_INT, to, misaligned, w.win);
    MPI_Compare_and_swap(&nine, &zero, seen + 1, MPI_INT, to, misaligned, w.win);
    MPI_Fetch_and_op(&nine, seen + 2, MPI_INT, to, misaligned + 4, MPI_REPLACE, w.win);
    MPI_Win_flush(to, w.win);
    CHECK(seen[0] == 0 && seen[1] == 7 && seen[2] == 0);
    /* An origin shorter than the target updates its start, and all of it is fetched. */
    MPI_Get_accumulate(&nine, 1, MPI_INT, seen, 2, MPI_INT, to, misaligned, 2, MPI_INT, MPI_PROD, w.win);
    MPI_Fetch_and_op(NULL, seen + 2, MPI_INT, to, misaligned, MPI_NO_OP, w.win);
    MPI_Win_unlock(to, w.win);
    CHECK(seen[0] == 7 && seen[1] == 9 && seen[2] == 63);
    close_window(&w);
}

int main(void) {
    int level;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &level);
    for (enum kind kind = 0; kind < KINDS; kind++) nothing_is_lost(kind), pairs_find_their_maximum(kind), odd_cases(kind);
    MPI_Finalize();
}
