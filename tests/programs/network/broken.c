// A connection that breaks between two living ranks ends the job.
// mpirun: --mca btl tcp,self --mca btl_tcp_if_include lo
// fails: the TCP connection to 127.0.0.1:
#include <sys/socket.h>

#include "../traffic.h"

int main(void) {
    MPI_Init(NULL, NULL);
    MPI_Barrier(WORLD);
    for (int file = 3; file < 1024 && world_rank() == 0; file++) {
        struct sockaddr_storage address;
        socklen_t size = sizeof address;
        if (getpeername(file, (struct sockaddr *)&address, &size) == 0 && address.ss_family == AF_INET) shutdown(file, SHUT_RDWR);
    }
    MPI_Barrier(WORLD);
    MPI_Finalize();
}
