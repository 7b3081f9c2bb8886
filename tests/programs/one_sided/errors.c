// Wrong accesses and synchronisation are errors, and write nothing.
// ranks: 1 2
// mpirun:
// mpirun: --mca btl tcp,self --mca btl_tcp_if_include lo
#include "windows.h"

static void wrong_synchronisation(struct window *w) {
    int value = 1, flag, to = next_rank();
    MPI_Win win = w->win;
    CHECK_ERROR(MPI_Put(&value, 1, MPI_INT, to, w->origins[to], 1, MPI_INT, win), MPI_ERR_RMA_SYNC);
    CHECK_ERROR(MPI_Win_unlock(to, win), MPI_ERR_RMA_SYNC);
    CHECK_ERROR(MPI_Win_unlock_all(win), MPI_ERR_RMA_SYNC);
    CHECK_ERROR(MPI_Win_flush(to, win), MPI_ERR_RMA_SYNC);
    CHECK_ERROR(MPI_Win_flush_local_all(win), MPI_ERR_RMA_SYNC);
    CHECK_ERROR(MPI_Win_complete(win), MPI_ERR_RMA_SYNC);
    CHECK_ERROR(MPI_Win_wait(win), MPI_ERR_RMA_SYNC);
    CHECK_ERROR(MPI_Win_test(win, &flag), MPI_ERR_RMA_SYNC);
    CHECK_ERROR(MPI_Win_lock(12345, to, 0, win), MPI_ERR_LOCKTYPE);
    CHECK_ERROR(MPI_Win_lock(MPI_LOCK_SHARED, world_size(), 0, win), MPI_ERR_RANK);
    CHECK_ERROR(MPI_Win_lock_all(1 << 20, win), MPI_ERR_ASSERT);
    MPI_Win_lock(MPI_LOCK_SHARED, to, 0, win);
    CHECK_ERROR(MPI_Win_lock(MPI_LOCK_SHARED, to, 0, win), MPI_ERR_RMA_SYNC);
    CHECK_ERROR(MPI_Win_lock_all(0, win), MPI_ERR_RMA_SYNC);
    CHECK_ERROR(MPI_Win_fence(0, win), MPI_ERR_RMA_SYNC);
    CHECK_ERROR(MPI_Win_free(&win), MPI_ERR_RMA_SYNC);
    CHECK_OK(MPI_Win_unlock(to, win));
    MPI_Win_start(MPI_GROUP_EMPTY, 0, win);
    CHECK_ERROR(MPI_Get(&value, 1, MPI_INT, to, w->origins[to], 1, MPI_INT, win), MPI_ERR_RMA_SYNC);
    CHECK_OK(MPI_Win_complete(win));
}

/* The target of a dynamic window reports the error, through the next synchronisation. */
static int put_and_flush(struct window *w, MPI_Aint at, int count, MPI_Datatype type) {
    static int ones[] = {1, 1};
    int code = MPI_Put(ones, 2, MPI_INT, next_rank(), w->origins[next_rank()] + at, count, type, w->win);
    return code != MPI_SUCCESS ? code : MPI_Win_flush(next_rank(), w->win);
}

static void wrong_accesses(struct window *w) {
    int values[3] = {1, 1, 1}, to = next_rank();
    MPI_Aint at = w->origins[to];
    MPI_Datatype backwards;
    MPI_Type_vector(2, 1, -2, MPI_INT, &backwards);
    MPI_Win_lock_all(0, w->win);
    CHECK_ERROR(put_and_flush(w, 8, 1, backwards), MPI_ERR_TYPE);
    MPI_Type_commit(&backwards);
    CHECK_ERROR(put_and_flush(w, 4, 1, backwards), MPI_ERR_RMA_RANGE);
    CHECK_ERROR(put_and_flush(w, 9, 2, MPI_INT), MPI_ERR_RMA_RANGE);
    CHECK_ERROR(put_and_flush(w, (MPI_Aint)1 << 62, 2, MPI_INT), MPI_ERR_RMA_RANGE);
    CHECK_ERROR(put_and_flush(w, -4, 2, MPI_INT), w->kind == DYNAMIC ? MPI_ERR_RMA_RANGE : MPI_ERR_DISP);
    CHECK_ERROR(put_and_flush(w, 0, 1, MPI_INT), MPI_ERR_TRUNCATE);
    CHECK_ERROR(MPI_Get(values, 1, MPI_INT, to, at, 2, MPI_INT, w->win), MPI_ERR_TRUNCATE);
    CHECK_ERROR(MPI_Accumulate(values, 1, MPI_INT, to, at, 1, MPI_FLOAT, MPI_SUM, w->win), MPI_ERR_TYPE);
    CHECK_ERROR(MPI_Accumulate(values, 1, MPI_INT, to, at, 1, MPI_INT, MPI_NO_OP, w->win), MPI_ERR_OP);
    CHECK_ERROR(MPI_Accumulate(values, 1, MPI_FLOAT, to, at, 1, MPI_FLOAT, MPI_BOR, w->win), MPI_ERR_OP);
    CHECK_ERROR(MPI_Compare_and_swap(values, values + 1, values + 2, MPI_FLOAT, to, at, w->win), MPI_ERR_TYPE);
    MPI_Request request;
    int code = MPI_Rget(values, 1, MPI_INT, to, at + 16, 1, MPI_INT, w->win, &request);
    CHECK_ERROR(code != MPI_SUCCESS ? code : MPI_Wait(&request, MPI_STATUS_IGNORE), MPI_ERR_RMA_RANGE);
    CHECK_OK(MPI_Put(values, 1, MPI_INT, MPI_PROC_NULL, 99, 1, MPI_INT, w->win));
    CHECK_OK(put_and_flush(w, 8, 1, backwards));
    CHECK_OK(MPI_Win_unlock_all(w->win));
    MPI_Barrier(MPI_COMM_WORLD);
    for (int i = 0; i < 4; i++) CHECK_EQ(((int *)w->base)[i], i % 2 == 0);
    MPI_Type_free(&backwards);
}

int main(void) {
    MPI_Init(NULL, NULL);
    for (enum kind kind = 0; kind < KINDS; kind++) {
        struct window w = open_window(kind, 16);
        MPI_Win_set_errhandler(w.win, MPI_ERRORS_RETURN);
        wrong_synchronisation(&w);
        wrong_accesses(&w);
        CHECK_ERROR(MPI_Win_attach(w.win, (char *)w.base + 15, 1), kind == DYNAMIC ? MPI_ERR_RMA_ATTACH : MPI_ERR_RMA_FLAVOR);
        CHECK_ERROR(MPI_Win_detach(w.win, &w), kind == DYNAMIC ? MPI_ERR_BASE : MPI_ERR_RMA_FLAVOR);
        close_window(&w);
    }

    return_errors();
    MPI_Win win;
    void *base;
    MPI_Aint huge = world_rank() == world_size() - 1 ? (MPI_Aint)1 << 46 : 8;
    CHECK_ERROR(MPI_Win_allocate(huge, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &base, &win), MPI_ERR_NO_MEM);
    CHECK_ERROR(MPI_Win_allocate_shared(huge, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &base, &win), MPI_ERR_NO_MEM);
    CHECK_ERROR(MPI_Win_create(&base, -1, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &win), MPI_ERR_SIZE);
    CHECK_ERROR(MPI_Win_create(&base, 8, 0, MPI_INFO_NULL, MPI_COMM_WORLD, &win), MPI_ERR_DISP);
    MPI_Finalize();
}
