// ranks: 1
// compile: -pthread
// fails: deadlock
// fails: rank 0: in MPI_Probe
// fails: rank 0: in MPI_Ssend
#include <pthread.h>

#include "../check.h"

static void *probe(void *comm) { return MPI_Probe(MPI_ANY_SOURCE, 1, *(MPI_Comm *)comm, MPI_STATUS_IGNORE), NULL; }

int main(void) {
    int level;
    pthread_t thread;
    MPI_Comm copy;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &level);
    MPI_Comm_dup(MPI_COMM_WORLD, &copy);
    pthread_create(&thread, NULL, probe, &copy);
    MPI_Ssend(NULL, 0, MPI_INT, 0, 1, MPI_COMM_WORLD);
}
