// ranks: 2
// mpirun: -x GLIBC_TUNABLES=glibc.malloc.tcache_count=0
/* Spawning and disconnecting again and again leaves nothing behind. The number of rounds may be given. */
#include <dirent.h>
#include <malloc.h>

#include "self.h"

static int open_files(void) {
    int count = 0;
    DIR *folder = opendir("/proc/self/fd");
    while (readdir(folder)) count++;
    closedir(folder);
    return count;
}

static int shared_mappings(void) {
    int count = 0;
    FILE *maps = fopen("/proc/self/maps", "r");
    for (char line[1024]; fgets(line, sizeof line, maps);) count += strstr(line, "memfd:") != NULL;
    fclose(maps);
    return count;
}

static void run(char *self, int rounds) {
    for (int round = 0; round < rounds; round++) {
        MPI_Comm children = spawn(self, "child", 2, MPI_INFO_NULL, MPI_COMM_WORLD);
        talk(children);
        MPI_Comm_disconnect(&children);
    }
}

int main(int argc, char **argv) {
    MPI_Init(NULL, NULL);
    MPI_Comm parents = parent();
    if (parents != MPI_COMM_NULL) {
        talk(parents);
        MPI_Comm_disconnect(&parents);
    } else {
        run(argv[0], 10);
        int files = open_files(), mappings = shared_mappings();
        size_t heap = mallinfo2().uordblks;
        run(argv[0], argc > 1 ? atoi(argv[1]) : 60);
        /* The children of the last few rounds may not have ended yet. */
        CHECK(open_files() < files + 30);
        CHECK(shared_mappings() < mappings + 40);
        CHECK(mallinfo2().uordblks < heap + 16384);
    }
    MPI_Finalize();
}
