/* Windows of every kind behind one interface. Displacements are in bytes, and memory starts as zeros. */
#include "check.h"

enum kind { PRIVATE, ALLOC_MEM, MIXED, ALLOCATED, SHARED, DYNAMIC, KINDS };

struct window {
    enum kind kind;
    MPI_Win win;
    void *base;
    /* What to add to a displacement, for each rank. */
    MPI_Aint origins[16];
};

static inline int is_from_malloc(enum kind kind) {
    return kind == PRIVATE || kind == DYNAMIC || (kind == MIXED && world_rank() % 2 == 0);
}

static inline struct window open_window(enum kind kind, MPI_Aint size) {
    struct window it = {.kind = kind};
    if (kind == ALLOCATED) {
        MPI_Win_allocate(size, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &it.base, &it.win);
    } else if (kind == SHARED) {
        MPI_Win_allocate_shared(size, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &it.base, &it.win);
    } else {
        if (is_from_malloc(kind)) it.base = malloc(size);
        else MPI_Alloc_mem(size, MPI_INFO_NULL, &it.base);
        memset(it.base, 0, size);
        if (kind != DYNAMIC) MPI_Win_create(it.base, size, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &it.win);
    }
    if (kind == DYNAMIC) {
        MPI_Aint address;
        MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_WORLD, &it.win);
        MPI_Win_attach(it.win, it.base, size);
        MPI_Get_address(it.base, &address);
        MPI_Allgather(&address, 1, MPI_AINT, it.origins, 1, MPI_AINT, MPI_COMM_WORLD);
    }
    return it;
}

static inline void close_window(struct window *it) {
    CHECK_OK(MPI_Win_free(&it->win));
    CHECK(it->win == MPI_WIN_NULL);
    if (is_from_malloc(it->kind)) free(it->base);
    else if (it->kind != ALLOCATED && it->kind != SHARED) MPI_Free_mem(it->base);
}

static inline int next_rank(void) { return (world_rank() + 1) % world_size(); }
static inline int previous_rank(void) { return (world_rank() + world_size() - 1) % world_size(); }

static inline MPI_Group group_of(int rank) {
    MPI_Group world, one;
    MPI_Comm_group(MPI_COMM_WORLD, &world);
    MPI_Group_incl(world, 1, &rank, &one);
    MPI_Group_free(&world);
    return one;
}
