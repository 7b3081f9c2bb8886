// The large-count query of shared memory, and the calls on a window that change no data.
#include "check.h"

int main(void) {
    MPI_Init(NULL, NULL);
    int rank = world_rank(), other = 1 - rank, *mine, *theirs, key, found, same;
    MPI_Aint size, unit;
    MPI_Win win;
    MPI_Win_allocate_shared_c(sizeof rank, (MPI_Aint)1 << 33, MPI_INFO_NULL, MPI_COMM_WORLD, &mine, &win);
    MPI_Win_shared_query_c(win, other, &size, &unit, &theirs);
    CHECK(size == sizeof rank && unit == (MPI_Aint)1 << 33);

    MPI_Win_lock_all(0, win);
    MPI_Put(&rank, 1, MPI_INT, other, 0, 1, MPI_INT, win);
    MPI_Win_flush_all(win);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Win_sync(win);
    CHECK(*mine == other && *theirs == rank);
    MPI_Win_unlock_all(win);

    MPI_Group members, world;
    MPI_Win_get_group(win, &members);
    MPI_Comm_group(MPI_COMM_WORLD, &world);
    MPI_Group_compare(members, world, &same);
    CHECK_EQ(same, MPI_IDENT);

    MPI_Win_create_keyval(MPI_WIN_NULL_COPY_FN, MPI_WIN_NULL_DELETE_FN, &key, NULL);
    MPI_Win_set_attr(win, key, mine);
    MPI_Win_delete_attr(win, key);
    MPI_Win_get_attr(win, key, &theirs, &found);
    CHECK(!found);
    MPI_Win_free(&win);
    MPI_Finalize();
}
