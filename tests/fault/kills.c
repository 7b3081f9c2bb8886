/* Up to three ranks are killed at moments that the seed chooses, some during recovery. Whatever a call delivers must be
 * right, and every rank that is spared prints the same digest of all that was agreed. */
#include <stdint.h>

#include "fault/fault.h"

enum { STEPS = 40, MOST = 30, LONGEST = 100000 };

static uint64_t seed, digest;
static MPI_Comm comm;
static MPI_Win win;
static int rank, size, members[MOST];
static int out[LONGEST], in[LONGEST];

/* The same on every rank. */
static unsigned chance(uint64_t purpose, uint64_t index, unsigned range) {
    uint64_t mixed = seed * 0x9e3779b97f4a7c15 + purpose * 0xd6e8feb86659fd93 + index * 0xa0761d6478bd642f;
    mixed = (mixed ^ mixed >> 30) * 0xbf58476d1ce4e5b9;
    mixed = (mixed ^ mixed >> 27) * 0x94d049bb133111eb;
    return (mixed ^ mixed >> 31) % range;
}

static int succeeded(int code) {
    int class;
    MPI_Error_class(code, &class);
    if (class && class != MPIX_ERR_PROC_FAILED && class != MPIX_ERR_REVOKED) FAIL("error class %d\n", class);
    return !class;
}

static void adopt(MPI_Comm next) {
    MPI_Group group, world;
    comm = next, size = size_of(comm);
    MPI_Comm_rank(comm, &rank);
    MPI_Comm_group(comm, &group);
    MPI_Comm_group(MPI_COMM_WORLD, &world);
    for (int i = 0; i < size; i++) {
        MPI_Group_translate_ranks(group, 1, &i, world, &members[i]);
        digest = digest * 31 + members[i];
    }
    MPI_Group_free(&group);
    MPI_Group_free(&world);
}

/* A window of either kind on the communicator. The result is the same at all survivors. */
static int open_window(void) {
    static int exposed[LONGEST];
    int *base;
    int fine = succeeded(seed % 2 ? MPI_Win_allocate(sizeof exposed, sizeof(int), MPI_INFO_NULL, comm, &base, &win)
                                  : MPI_Win_create(exposed, sizeof exposed, sizeof(int), MPI_INFO_NULL, comm, &win));
    if (fine) MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
    return succeeded(MPIX_Comm_agree(comm, &fine)) && fine;
}

/* Only a window that all survivors have can be freed, so one that was made in vain stays. */
static void shrink(MPI_Comm old) {
    do {
        MPI_Comm next;
        CHECK_OK(MPIX_Comm_shrink(old, &next));
        if (old != MPI_COMM_WORLD) CHECK_OK(MPI_Comm_free(&old));
        adopt(old = next);
    } while (!open_window());
}

static int update(int root, int count) {
    int place = rank * (LONGEST / size);
    MPI_Accumulate(out, count, MPI_INT, root, place, count, MPI_INT, MPI_REPLACE, win);
    MPI_Get_accumulate(NULL, 0, MPI_INT, in, count, MPI_INT, root, place, count, MPI_INT, MPI_NO_OP, win);
    if (!succeeded(MPI_Win_unlock(root, win))) return 0;
    CHECK(memcmp(in, out, count * sizeof(int)) == 0);
    return 1;
}

static int work(int step, int turn) {
    int count = 1 + chance(1, step * 8 + turn, chance(2, step * 8 + turn, 4) ? 64 : LONGEST / size), sum = 0;
    int next = (rank + 1) % size, previous = (rank + size - 1) % size, root = step % size;
    for (int i = 0; i < count * size; i++) out[i] = members[rank] + i + step;
    for (int i = 0; i < size; i++) sum += members[i];
    MPI_Request request;
    MPI_Comm half;
    switch (chance(3, step * 8 + turn, 8)) {
    case 0:
    case 1:
        if (!succeeded(MPI_Sendrecv(out, count * size, MPI_INT, next, turn, in, count * size, MPI_INT,
                                    turn % 2 ? previous : MPI_ANY_SOURCE, turn, comm, MPI_STATUS_IGNORE)))
            return 0;
        for (int i = 0; i < count * size; i++) CHECK_EQ(in[i], members[previous] + i + step);
        return 1;
    case 2:
        if (!succeeded(MPI_Allreduce(out, in, count, MPI_INT, MPI_SUM, comm))) return 0;
        for (int i = 0; i < count; i++) CHECK_EQ(in[i], sum + size * (i + step));
        return 1;
    case 3:
        if (!succeeded(MPI_Bcast(out, count * size, MPI_INT, root, comm))) return 0;
        for (int i = 0; i < count * size; i++) CHECK_EQ(out[i], members[root] + i + step);
        return 1;
    case 4:
        CHECK_OK(MPI_Ialltoall(out, count, MPI_INT, in, count, MPI_INT, comm, &request));
        if (!succeeded(MPI_Wait(&request, MPI_STATUS_IGNORE))) return 0;
        for (int i = 0; i < count * size; i++) CHECK_EQ(in[i], members[i / count] + rank * count + i % count + step);
        return 1;
    case 5:
        if (!succeeded(MPI_Comm_split(comm, rank % 2, 0, &half))) return 0;
        CHECK_EQ(size_of(half), (size + 1 - rank % 2) / 2);
        return succeeded(MPI_Comm_free(&half));
    case 6:
        /* Each rank replaces a part of its own at the root, and reads that back. */
        return succeeded(MPI_Win_lock(turn % 2 ? MPI_LOCK_SHARED : MPI_LOCK_EXCLUSIVE, root, 0, win)) &&
               update(root, count);
    default:
        for (int i = 0; i < 6; i++)
            if (!succeeded(MPI_Barrier(comm))) return 0;
        return 1;
    }
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    return_errors();
    seed = strtoull(argv[1], NULL, 10);
    int fatal_step = -1, dies_recovering = 0, spared = 1, victims = 0;
    for (unsigned victim = 0; victim <= chance(4, 0, 3); victim++) {
        /* The lowest ranks coordinate agreements, so they are picked more often. */
        int chosen = chance(5, victim, 2) ? victim : chance(6, victim, world_size());
        victims |= 1 << chosen;
        if (chosen != world_rank()) continue;
        dies_recovering = victim > 0 && chance(7, victim, 2), spared = 0;
        if (!dies_recovering) fatal_step = chance(8, victim, STEPS);
    }
    long delay = chance(9, world_rank(), 1 << chance(10, world_rank(), 10));

    shrink(MPI_COMM_WORLD);
    for (int step = 0; step < STEPS;) {
        int fine = 1, at_agreement = chance(11, world_rank(), 2);
        if (step == fatal_step && !at_agreement) die_in(delay);
        for (int turn = 0; fine && turn < 4; turn++) fine = work(step, turn);
        if (!fine && dies_recovering && !at_agreement) die_in(delay);
        if (!fine) CHECK_OK(MPIX_Comm_revoke(comm));
        if (step == fatal_step && at_agreement) die_in(delay);
        int flag = fine | ~(1 | 2 << world_rank());
        int unharmed = succeeded(MPIX_Comm_agree(comm, &flag));
        digest = (digest * 31 + (unsigned)flag) * 2 + unharmed;
        if (unharmed && flag & 1) {
            step++;
            continue;
        }
        if (dies_recovering) die_in(delay);
        CHECK_OK(MPI_Win_free(&win));
        shrink(comm);
    }
    int expected = world_size() - __builtin_popcount(victims);
    if (spared) printf("%d spared, %d left, digest %llx\n", expected, size, (unsigned long long)digest);
    CHECK_OK(MPI_Finalize());
}
