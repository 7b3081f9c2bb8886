/* Runs a collective in one of its three forms, and makes the data that the tests send. */
#include "check.h"

enum { BLOCKING, NONBLOCKING, PERSISTENT, FORMS };
static int form __attribute__((unused));

/* `RUN(Bcast, Ibcast, ...)`; `RUN_C` calls the large-count twins. */
#define RUN(name, iname, ...) RUN_NAMED(MPI_##name, MPI_##iname, MPI_##name##_init, __VA_ARGS__)
#define RUN_C(name, iname, ...) RUN_NAMED(MPI_##name##_c, MPI_##iname##_c, MPI_##name##_init_c, __VA_ARGS__)
#define RUN_NAMED(blocking, nonblocking, persistent, ...)                        \
    do {                                                                         \
        MPI_Request request = MPI_REQUEST_NULL;                                  \
        if (form == BLOCKING) CHECK_OK(blocking(__VA_ARGS__));                   \
        if (form == NONBLOCKING) CHECK_OK(nonblocking(__VA_ARGS__, &request));   \
        if (form == PERSISTENT) {                                                \
            CHECK_OK(persistent(__VA_ARGS__, MPI_INFO_NULL, &request));          \
            CHECK_OK(MPI_Start(&request));                                       \
        }                                                                        \
        CHECK_OK(MPI_Wait(&request, MPI_STATUS_IGNORE));                         \
        if (form == PERSISTENT) CHECK_OK(MPI_Request_free(&request));            \
    } while (0)

enum { UNTOUCHED = -1 };

/* The value at `index` of the block that one rank has for another. */
static inline int value(int from, int to, int index) { return from * 1000003 + to * 10007 + index; }

static inline int *clear(int *values, long length) {
    for (long i = 0; i < length; i++) values[i] = UNTOUCHED;
    return values;
}

static inline int *ints(long length) { return clear(malloc((length + 1) * sizeof(int)), length); }

static inline void fill(int *block, int count, int from, int to) {
    for (int i = 0; i < count; i++) block[i] = value(from, to, i);
}

#define CHECK_BLOCK(block, count, from, to) \
    for (int i_ = 0; i_ < (count); i_++) CHECK_EQ((block)[i_], value(from, to, i_))
