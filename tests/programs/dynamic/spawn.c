// ranks: 1 3
#include <unistd.h>

#include "self.h"

static void child(int argc, char **argv) {
    MPI_Comm parents = parent(), all;
    char name[MPI_MAX_OBJECT_NAME], folder[64];
    int length, *app_number, found, rank, second = world_rank() == 2;
    MPI_Comm_get_name(parents, name, &length);
    CHECK_STR(name, "MPI_COMM_PARENT");
    CHECK(parent() == parents);
    CHECK_EQ(world_size(), 3);
    MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_APPNUM, &app_number, &found);
    CHECK(found && *app_number == second);
    CHECK_EQ(argc, 3 - second);
    CHECK_STR(argv[argc - 1], second ? "" : "$two; 'words'");
    if (second) CHECK_STR(getcwd(folder, sizeof folder), "/");
    else CHECK_STR(getenv("SECOND"), "b c");
    CHECK_STR(getenv("SET_BY_PARENT"), "yes");
    talk(parents);

    MPI_Intercomm_merge(parents, 1, &all);
    MPI_Comm_remote_size(parents, &length);
    MPI_Scan((int[]){1}, &rank, 1, MPI_INT, MPI_SUM, all);
    CHECK_EQ(rank, length + world_rank() + 1);
    MPI_Comm_free(&all);
    MPI_Comm_disconnect(&parents);
    CHECK(parent() == MPI_COMM_NULL);
}

/* Every rank gets the error, and the job goes on. */
static void failures(char *self) {
    int codes[2] = {0, 0}, class;
    MPI_Comm children;
    char *programs[] = {"./no-such-program", "true", "false", "/"};
    for (int i = 0; i < LENGTH(programs); i++) {
        CHECK_ERROR(MPI_Comm_spawn(programs[i], MPI_ARGV_NULL, 2, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &children, codes), MPI_ERR_SPAWN);
        CHECK(children == MPI_COMM_NULL);
        MPI_Error_class(codes[1], &class);
        if (world_rank() == 0) CHECK_EQ(class, MPI_ERR_SPAWN);
    }
    CHECK_ERROR(MPI_Comm_spawn_multiple(2, (char *[]){self, "true"}, MPI_ARGVS_NULL, (int[]){1, 1}, (MPI_Info[]){MPI_INFO_NULL, MPI_INFO_NULL},
                                        0, MPI_COMM_WORLD, &children, codes), MPI_ERR_SPAWN);
    CHECK_ERROR(MPI_Comm_spawn(self, MPI_ARGV_NULL, 1, info_of("wdir", "/no/such"), 0, MPI_COMM_WORLD, &children, codes), MPI_ERR_SPAWN);
    CHECK_ERROR(MPI_Comm_spawn(self, MPI_ARGV_NULL, 2000000000, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &children, MPI_ERRCODES_IGNORE), MPI_ERR_SPAWN);
    CHECK_ERROR(MPI_Comm_spawn(self, MPI_ARGV_NULL, -1, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &children, codes), MPI_ERR_ARG);
    CHECK_ERROR(MPI_Comm_spawn(self, MPI_ARGV_NULL, 1, MPI_INFO_NULL, 7, MPI_COMM_WORLD, &children, codes), MPI_ERR_ROOT);
}

static void parents(char *self) {
    int root = world_size() - 1, codes[3] = {1, 1, 1}, rank;
    MPI_Comm children, all;
    setenv("SET_BY_PARENT", "yes", 1);
    if (world_rank() == root)
        MPI_Comm_spawn_multiple(2, (char *[]){self, self}, (char **[]){(char *[]){"one", "$two; 'words'", NULL}, (char *[]){"", NULL}},
                                (int[]){2, 1}, (MPI_Info[]){info_of("env", "FIRST=a\r\nSECOND=b c\n"), info_of("wdir", "/")}, root,
                                MPI_COMM_WORLD, &children, codes);
    else MPI_Comm_spawn_multiple(-1, NULL, NULL, NULL, NULL, root, MPI_COMM_WORLD, &children, codes);
    CHECK(codes[0] == MPI_SUCCESS && codes[2] == MPI_SUCCESS);
    talk(children);
    MPI_Intercomm_merge(children, 0, &all);
    MPI_Scan((int[]){1}, &rank, 1, MPI_INT, MPI_SUM, all);
    CHECK_EQ(rank, world_rank() + 1);
    MPI_Comm_free(&all);
    MPI_Comm_disconnect(&children);
}

int main(int argc, char **argv) {
    MPI_Init(NULL, NULL);
    if (parent() != MPI_COMM_NULL) {
        child(argc, argv);
    } else {
        return_errors();
        failures(argv[0]);
        parents(argv[0]);
    }
    MPI_Finalize();
}
