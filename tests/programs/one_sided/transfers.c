// Put, accumulate and get give the same values for every kind of window, synchronisation, length and layout.
// ranks: 1 3
// mpirun:
// mpirun: --mca btl tcp,self --mca btl_tcp_if_include lo
#include "windows.h"

enum { MOST = 300007, STRIDE = 3 };
enum mode { FENCE, GROUPS, LOCK, LOCK_ALL, MODES };

static void begin(enum mode mode, MPI_Win win) {
    MPI_Group origin = group_of(previous_rank()), target = group_of(next_rank());
    if (mode == FENCE) MPI_Win_fence(MPI_MODE_NOPRECEDE, win);
    if (mode == GROUPS) MPI_Win_post(origin, 0, win), MPI_Win_start(target, 0, win);
    if (mode >= LOCK) MPI_Barrier(MPI_COMM_WORLD);
    if (mode == LOCK) MPI_Win_lock(MPI_LOCK_EXCLUSIVE, next_rank(), 0, win);
    if (mode == LOCK_ALL) MPI_Win_lock_all(0, win);
    MPI_Group_free(&origin), MPI_Group_free(&target);
}

static void end(enum mode mode, MPI_Win win) {
    if (mode == FENCE) MPI_Win_fence(MPI_MODE_NOSUCCEED, win);
    if (mode == GROUPS) MPI_Win_complete(win), MPI_Win_wait(win);
    if (mode == LOCK) MPI_Win_unlock(next_rank(), win);
    if (mode == LOCK_ALL) MPI_Win_unlock_all(win);
    if (mode >= LOCK) MPI_Barrier(MPI_COMM_WORLD);
}

static MPI_Datatype spread(int count, int stride) {
    MPI_Datatype type;
    MPI_Type_vector(count, 1, stride, MPI_INT, &type);
    MPI_Type_commit(&type);
    return type;
}

static void round_trip(struct window *w, enum mode mode, int count, int near, int far) {
    static int out[STRIDE * MOST], in[STRIDE * MOST];
    int *mine = w->base, to = next_rank();
    MPI_Aint at = w->origins[to] + sizeof(int);
    MPI_Datatype here = spread(count, near), there = spread(count, far);
    memset(mine, 0, (far * count + 2) * sizeof(int));
    for (int i = 0; i < count; i++) out[near * i] = i + world_rank();

    begin(mode, w->win);
    MPI_Put(out, 1, here, to, at, 1, there, w->win);
    end(mode, w->win);
    for (int i = -1; i <= far * count; i++)
        CHECK_EQ(mine[1 + i], i >= 0 && i < far * count && i % far == 0 ? i / far + previous_rank() : 0);

    begin(mode, w->win);
    MPI_Accumulate(out, 1, here, to, at, 1, there, MPI_SUM, w->win);
    MPI_Get_accumulate(out, 1, here, in, count, MPI_INT, to, at, 1, there, MPI_SUM, w->win);
    end(mode, w->win);
    for (int i = 0; i < count; i++) CHECK_EQ(in[i], 2 * (i + world_rank()));

    begin(mode, w->win);
    MPI_Get(in, 1, here, to, at, 1, there, w->win);
    MPI_Type_free(&here), MPI_Type_free(&there);
    end(mode, w->win);
    for (int i = 0; i < count; i++) CHECK_EQ(in[near * i], 3 * (i + world_rank()));
}

/* Each request frees its buffer, however many operations are outstanding. */
static void requests(struct window *w) {
    enum { MANY = 3000 };
    static int values[MOST];
    static MPI_Request pending[MANY];
    int to = next_rank();
    begin(LOCK_ALL, w->win);
    for (int i = 0; i < MOST; i++) values[i] = i;
    MPI_Rput(values, MOST, MPI_INT, to, w->origins[to], MOST, MPI_INT, w->win, pending);
    MPI_Wait(pending, MPI_STATUS_IGNORE);
    for (int i = 0; i < MOST; i++) values[i] = 5;
    MPI_Win_flush(to, w->win);
    MPI_Raccumulate(values, MOST, MPI_INT, to, w->origins[to], MOST, MPI_INT, MPI_SUM, w->win, pending);
    MPI_Wait(pending, MPI_STATUS_IGNORE);
    memset(values, 0, sizeof values);
    MPI_Rget_accumulate(NULL, 0, MPI_DATATYPE_NULL, values, MOST, MPI_INT, to, w->origins[to], MOST, MPI_INT, MPI_NO_OP,
                        w->win, pending);
    MPI_Wait(pending, MPI_STATUS_IGNORE);
    for (int i = 0; i < MOST; i++) CHECK_EQ(values[i], i + 5);
    for (int i = 0; i < MANY; i++)
        MPI_Rget(values + i, 1, MPI_INT, to, w->origins[to] + 8 * i, 1, MPI_INT, w->win, pending + i);
    MPI_Waitall(MANY, pending, MPI_STATUSES_IGNORE);
    for (int i = 0; i < MANY; i++) CHECK_EQ(values[i], 2 * i + 5);
    end(LOCK_ALL, w->win);
}

int main(void) {
    MPI_Init(NULL, NULL);
    for (enum kind kind = 0; kind < KINDS; kind++) {
        struct window w = open_window(kind, (STRIDE * MOST + 2) * sizeof(int));
        int counts[] = {0, 1, 9, 700, 20001};
        for (enum mode mode = 0; mode < MODES; mode++) {
            for (int i = 0; i < 4 * LENGTH(counts); i++)
                round_trip(&w, mode, counts[i / 4], i & 1 ? 2 : 1, i & 2 ? STRIDE : 1);
            round_trip(&w, mode, MOST, 1, mode % 2 ? STRIDE : 1);
        }
        requests(&w);
        close_window(&w);
    }
    MPI_Finalize();
}
