// A job on one node has no network socket.
#include <sys/socket.h>

#include "../traffic.h"

int main(void) {
    MPI_Init(NULL, NULL);
    MPI_Barrier(WORLD);
    for (int file = 3; file < 1024; file++) {
        struct sockaddr_storage address;
        socklen_t size = sizeof address;
        if (getsockname(file, (struct sockaddr *)&address, &size) == 0) CHECK_EQ(address.ss_family, AF_UNIX);
    }
    MPI_Finalize();
}
