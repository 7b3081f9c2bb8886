// Each rank waits for the other for longer than a proof takes, and yet a thread, or a stopped rank, ends the wait.
// compile: -pthread
#include <pthread.h>
#include <signal.h>

#include "../traffic.h"

enum { LONGER_THAN_A_PROOF = 3 };

static void *send_late(void *unused) {
    sleep(LONGER_THAN_A_PROOF);
    MPI_Send(NULL, 0, MPI_INT, 0, 0, WORLD);
    return unused;
}

int main(void) {
    int level, pid = getpid(), peer;
    pthread_t thread;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &level);
    if (world_rank() == 0) {
        MPI_Recv(NULL, 0, MPI_INT, 1, 0, WORLD, MPI_STATUS_IGNORE);
        MPI_Send(&pid, 1, MPI_INT, 1, 0, WORLD);
        MPI_Recv(NULL, 0, MPI_INT, 1, 0, WORLD, MPI_STATUS_IGNORE);
    } else {
        pthread_create(&thread, NULL, send_late, NULL);
        MPI_Recv(&peer, 1, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE);
        pthread_join(thread, NULL);
        /* Rank 0 has reported its wait by the time that it is stopped. */
        sleep(1);
        CHECK(kill(peer, SIGSTOP) == 0);
        if (fork() == 0) sleep(LONGER_THAN_A_PROOF), kill(peer, SIGCONT), _exit(0);
        usleep(100000);
        MPI_Ssend(NULL, 0, MPI_INT, 0, 0, WORLD);
    }
    MPI_Finalize();
}
