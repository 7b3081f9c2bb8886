/* Meets another job, talks with it, and prints where that one's ranks run.
 *
 *   jobs spawn COUNT [HOSTS...]    jobs crash    jobs serve    jobs call [crash | crash-later] */
#include <unistd.h>

#include "dynamic/self.h"

static void meet(MPI_Comm inter, int prints) {
    char here[16], there[8][16];
    int size;
    if (getenv("HERE")) snprintf(here, sizeof here, "%s", getenv("HERE"));
    else if (getenv("HOSTFILE")) gethostname(here, sizeof here);
    else strcpy(here, "local");
    talk(inter);
    MPI_Comm_remote_size(inter, &size);
    MPI_Allgather(here, sizeof here, MPI_CHAR, there, sizeof here, MPI_CHAR, inter);
    for (int rank = 0; prints && world_rank() == 0 && rank < size; rank++) printf("%s%c", there[rank], rank + 1 < size ? ' ' : '\n');
    MPI_Comm_disconnect(&inter);
}

static void spawn_on(char *self, int count, const char *hosts) {
    MPI_Comm children;
    char message[MPI_MAX_ERROR_STRING];
    int length, code = MPI_Comm_spawn(self, (char *[]){"child", NULL}, count, hosts ? info_of("host", hosts) : MPI_INFO_NULL, 0,
                                      MPI_COMM_WORLD, &children, MPI_ERRCODES_IGNORE);
    MPI_Error_string(code, message, &length);
    if (code == MPI_SUCCESS) meet(children, 1);
    else if (world_rank() == 0) puts(message);
}

int main(int argc, char **argv) {
    char port[MPI_MAX_PORT_NAME];
    MPI_Comm inter;
    MPI_Init(NULL, NULL);
    if (parent() != MPI_COMM_NULL) {
        if (!strcmp(argv[1], "crash")) exit(3);
        meet(parent(), 0);
    } else if (!strcmp(argv[1], "spawn")) {
        return_errors();
        for (int i = 3; i == 3 || i < argc; i++) spawn_on(argv[0], atoi(argv[2]), argv[i]);
    } else if (!strcmp(argv[1], "crash")) {
        MPI_Barrier(spawn(argv[0], "crash", 1, MPI_INFO_NULL, MPI_COMM_WORLD));
    } else if (!strcmp(argv[1], "serve")) {
        if (world_rank() == 0) {
            MPI_Open_port(MPI_INFO_NULL, port);
            MPI_Publish_name("jobs", MPI_INFO_NULL, port);
        }
        for (int client = 0; client < 2; client++) {
            MPI_Comm_accept(port, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &inter);
            meet(inter, 1);
        }
        if (world_rank() == 0) MPI_Unpublish_name("jobs", MPI_INFO_NULL, port);
    } else {
        MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
        while (world_rank() == 0 && MPI_Lookup_name("jobs", MPI_INFO_NULL, port) != MPI_SUCCESS) usleep(10000);
        MPI_Comm_connect(port, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &inter);
        if (argc > 2 && !strcmp(argv[2], "crash")) exit(3);
        meet(inter, 0);
        if (argc > 2) exit(3);
    }
    MPI_Finalize();
}
