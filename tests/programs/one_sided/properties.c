// What a window tells of itself, and whose memory a rank can load from.
// ranks: 1 3
#include "windows.h"

static void *attribute(MPI_Win win, int key) {
    void *value;
    int found;
    MPI_Win_get_attr(win, key, &value, &found);
    CHECK(found);
    return value;
}

static void check_hint(MPI_Win win, const char *key, const char *expected) {
    MPI_Info info;
    char value[64];
    int length = sizeof value, found;
    MPI_Win_get_info(win, &info);
    MPI_Info_get_string(info, key, &length, value, &found);
    CHECK_STR(found ? value : "absent", expected);
    MPI_Info_free(&info);
}

static int count_deletion(MPI_Win win, int key, void *value, void *state) {
    ++*(int *)value;
    return MPI_SUCCESS;
}

static void describes_itself(enum kind kind) {
    int flavors[] = {MPI_WIN_FLAVOR_CREATE,   MPI_WIN_FLAVOR_CREATE, MPI_WIN_FLAVOR_CREATE,
                     MPI_WIN_FLAVOR_ALLOCATE, MPI_WIN_FLAVOR_SHARED, MPI_WIN_FLAVOR_DYNAMIC};
    struct window w = open_window(kind, 24);
    CHECK_EQ(*(int *)attribute(w.win, MPI_WIN_CREATE_FLAVOR), flavors[kind]);
    CHECK_EQ(*(int *)attribute(w.win, MPI_WIN_MODEL), MPI_WIN_UNIFIED);
    CHECK_EQ(*(int *)attribute(w.win, MPI_WIN_DISP_UNIT), 1);
    CHECK_EQ(*(MPI_Aint *)attribute(w.win, MPI_WIN_SIZE), kind == DYNAMIC ? 0 : 24);
    CHECK(attribute(w.win, MPI_WIN_BASE) == (kind == DYNAMIC ? MPI_BOTTOM : w.base));

    char name[MPI_MAX_OBJECT_NAME];
    int length, key, deletions = 0;
    MPI_Win_set_name(w.win, "halo");
    MPI_Win_get_name(w.win, name, &length);
    CHECK_STR(name, "halo");
    MPI_Win_get_name(MPI_WIN_NULL, name, &length);
    CHECK_STR(name, "MPI_WIN_NULL");

    MPI_Info info;
    MPI_Info_create(&info);
    MPI_Info_set(info, "accumulate_ordering", "RAR, waw");
    MPI_Info_set(info, "no_locks", "perhaps");
    MPI_Info_set(info, "colour", "blue");
    MPI_Win_set_info(w.win, info);
    MPI_Info_free(&info);
    check_hint(w.win, "accumulate_ordering", "rar,waw");
    check_hint(w.win, "no_locks", "false");
    check_hint(w.win, "colour", "absent");

    *(int *)w.base = world_rank();
    MPI_Win_fence(0, w.win);
    for (int rank = 0; rank < world_size() && kind != DYNAMIC; rank++) {
        MPI_Aint size;
        int unit, *theirs;
        MPI_Win_shared_query(w.win, rank, &size, &unit, &theirs);
        CHECK_EQ(size, rank == world_rank() || !(kind == PRIVATE || (kind == MIXED && rank % 2 == 0)) ? 24 : 0);
        if (size != 0) CHECK_EQ(*theirs, rank);
    }

    MPI_Win_create_keyval(MPI_WIN_NULL_COPY_FN, count_deletion, &key, NULL);
    MPI_Win_set_attr(w.win, key, &deletions);
    CHECK(attribute(w.win, key) == &deletions);
    MPI_Win_free_keyval(&key);
    close_window(&w);
    CHECK_EQ(deletions, 1);
}

static void shared_parts_are_adjacent(void) {
    MPI_Win win;
    MPI_Aint size;
    char *mine, *first;
    int unit, rank = world_rank();
    MPI_Win_allocate_shared(3 * rank, rank + 1, MPI_INFO_NULL, MPI_COMM_WORLD, &mine, &win);
    MPI_Win_shared_query(win, MPI_PROC_NULL, &size, &unit, &first);
    CHECK_EQ(size, world_size() > 1 ? 3 : 0);
    CHECK_EQ(unit, world_size() > 1 ? 2 : 1);
    CHECK_EQ(mine - first, 3 * rank * (rank - 1) / 2);
    MPI_Win_free(&win);
}

static void parts_may_lie_apart(void) {
    MPI_Win win;
    MPI_Info info;
    MPI_Aint size;
    char *base;
    int unit;
    MPI_Info_create(&info);
    MPI_Info_set(info, "alloc_shared_noncontig", "true");
    MPI_Win_allocate_shared(world_rank(), 1, info, MPI_COMM_WORLD, &base, &win);
    for (int rank = 0; rank < world_size(); rank++) {
        MPI_Win_shared_query(win, rank, &size, &unit, &base);
        CHECK(size == rank && (base == NULL) == (rank == 0) && (size_t)base % 4096 == 0);
    }
    MPI_Win_free(&win), MPI_Info_free(&info);
}

int main(void) {
    MPI_Init(NULL, NULL);
    for (enum kind kind = 0; kind < KINDS; kind++) describes_itself(kind);
    shared_parts_are_adjacent();
    parts_may_lie_apart();
    MPI_Finalize();
}
