// As when a Python rank dies of an exception: every rank has threads that could call MPI, but none can help.
// ranks: 3
// compile: -pthread
// fails: deadlock
// fails: rank 1: in MPI_Finalize
// fails: ranks 0,2: in MPI_Allreduce
#include <pthread.h>
#include <unistd.h>

#include "../check.h"

static void *idle(void *unused) { return pause(), unused; }

int main(void) {
    int word;
    pthread_t thread;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &word);
    pthread_create(&thread, NULL, idle, NULL);
    if (world_rank() != 1) MPI_Allreduce(MPI_IN_PLACE, &word, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    MPI_Finalize();
}
