/* For programs that spawn themselves. */
#include "check.h"

static inline MPI_Comm parent(void) {
    MPI_Comm comm;
    MPI_Comm_get_parent(&comm);
    return comm;
}

static inline MPI_Comm spawn(char *program, char *role, int count, MPI_Info info, MPI_Comm comm) {
    MPI_Comm children;
    CHECK_OK(MPI_Comm_spawn(program, (char *[]){role, NULL}, count, info, 0, comm, &children, MPI_ERRCODES_IGNORE));
    return children;
}

static inline MPI_Info info_of(const char *key, const char *value) {
    MPI_Info info;
    MPI_Info_create(&info);
    MPI_Info_set(info, key, value);
    return info;
}

/* Has every pair of the two sides swap a short and a long message that says who sent it to whom. */
static inline void talk(MPI_Comm inter) {
    int rank, peers;
    MPI_Comm_rank(inter, &rank);
    MPI_Comm_remote_size(inter, &peers);
    for (int round = 0, count = 1; round < 2; round++, count = 50000) {
        int *out = malloc(2 * sizeof(int) * count * peers), *in = out + count * peers;
        for (int i = 0; i < count * peers; i++) out[i] = i % count * 10000 + rank * 100 + i / count;
        CHECK_OK(MPI_Alltoall(out, count, MPI_INT, in, count, MPI_INT, inter));
        for (int i = 0; i < count * peers; i++) CHECK_EQ(in[i], i % count * 10000 + i / count * 100 + rank);
        free(out);
    }
}
