/* An MPI program whose last rank misbehaves as its argument says. */
#include <signal.h>
#include <unistd.h>

#include "check.h"

/* Every rank must have been started by the same launcher, and be able to reach the others. */
static void meet(void) {
    int sum = world_rank(), size = world_size(), *app, found, here;
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    CHECK_EQ(sum, size * (size - 1) / 2);
    MPI_Comm node;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    MPI_Comm_size(node, &here);
    MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_APPNUM, &app, &found);
    if (world_rank() == size - 1) printf("%d ranks, %d here, program %d\n", size, here, found ? *app : 0);
}

int main(int argc, char **argv) {
    const char *how = argc > 1 ? argv[1] : "meet";
    MPI_Init(NULL, NULL);
    int last = world_rank() == world_size() - 1;
    if (!strcmp(how, "meet")) {
        meet();
    } else if (!strcmp(how, "system")) {
        if (last) CHECK_EQ(system(argv[2]), 0);
    } else if (!strcmp(how, "linger")) {
        printf("ready\n");
        fflush(stdout);
        for (;;) pause();
    } else if (last) {
        printf("last words\n");
        if (!strcmp(how, "abort")) {
            printf("unfinished");
            MPI_Abort(MPI_COMM_WORLD, atoi(argv[2]));
        }
        if (!strcmp(how, "crash")) raise(SIGKILL);
        if (!strcmp(how, "error")) MPI_Send(NULL, 0, MPI_INT, 99, 0, MPI_COMM_WORLD);
        return atoi(argv[2]);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
}
