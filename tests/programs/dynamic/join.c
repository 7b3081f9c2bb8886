// ranks: 1
/* A process forks before MPI_Init, so the two are separate jobs, and they join over a socket. */
#include <fcntl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "self.h"

int main(void) {
    int ends[2], status;
    char byte = 'x';
    CHECK_EQ(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
    pid_t child = fork();
    int socket = ends[child == 0];
    close(ends[child != 0]);
    /* The child must not take the parent's rank. */
    if (child == 0) {
        CHECK_EQ(read(socket, &byte, 1), 1);
        fcntl(socket, F_SETFL, O_NONBLOCK);
    }
    MPI_Init(NULL, NULL);
    if (child != 0) CHECK_EQ(write(socket, &byte, 1), 1);

    MPI_Comm inter;
    return_errors();
    CHECK_ERROR(MPI_Comm_join(open("/dev/null", O_RDWR), &inter), MPI_ERR_ARG);
    CHECK_OK(MPI_Comm_join(socket, &inter));
    talk(inter);
    if (child == 0) CHECK_EQ(write(socket, "y", 1), 1);
    else CHECK(read(socket, &byte, 1) == 1 && byte == 'y');
    MPI_Comm_disconnect(&inter);
    MPI_Finalize();
    if (child != 0) CHECK(waitpid(child, &status, 0) == child && status == 0);
}
