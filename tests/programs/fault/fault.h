/* What the tests of fault tolerance share. */
#include <mpi-ext.h>
#include <signal.h>
#include <time.h>

#include "check.h"

/* A rank that merely exits would count as one more failure, so a failed check has to abort. */
#undef FAIL
#define FAIL(...) (fprintf(stderr, "%s:%d: ", __FILE__, __LINE__), fprintf(stderr, __VA_ARGS__), MPI_Abort(MPI_COMM_WORLD, 1))

static inline void die(void) { raise(SIGKILL); }

/* Has the kernel kill this process, wherever it is by then. */
static inline void die_in(long microseconds) {
    timer_t timer;
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGKILL};
    struct itimerspec when = {.it_value.tv_nsec = microseconds * 1000 + 1};
    CHECK(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0 && timer_settime(timer, 0, &when, NULL) == 0);
}

static inline int failed_count(MPI_Comm comm) {
    MPI_Group failed;
    int count;
    CHECK_OK(MPIX_Comm_get_failed(comm, &failed));
    MPI_Group_size(failed, &count);
    MPI_Group_free(&failed);
    return count;
}

static inline int size_of(MPI_Comm comm) {
    int size;
    MPI_Comm_size(comm, &size);
    return size;
}
