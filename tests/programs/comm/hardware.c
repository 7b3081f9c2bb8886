// ranks: 4
// mpirun: --bind-to none
#define _GNU_SOURCE
#include <sched.h>

#include "members.h"

static int confined_to(const char *resource) {
    MPI_Info info;
    char value[8];
    int length = sizeof value, found;
    MPI_Get_hw_resource_info(&info);
    MPI_Info_get_string(info, resource, &length, value, &found);
    MPI_Info_free(&info);
    CHECK(found);
    return !strcmp(value, "true");
}

int main(void) {
    MPI_Init(NULL, NULL);
    int me = world_rank(), cpus[2], count = 0;
    cpu_set_t allowed;
    CHECK_EQ(sched_getaffinity(0, sizeof allowed, &allowed), 0);
    for (int cpu = 0; cpu < CPU_SETSIZE && count < 2; cpu++)
        if (CPU_ISSET(cpu, &allowed)) cpus[count++] = cpu;
    CHECK(confined_to("hwloc://Machine"));
    CHECK_EQ(confined_to("hwloc://PU"), count == 1);

    CPU_ZERO(&allowed);
    CPU_SET(cpus[me % count], &allowed);
    CHECK_EQ(sched_setaffinity(0, sizeof allowed, &allowed), 0);
    CHECK(confined_to("hwloc://PU"));

    MPI_Info info;
    MPI_Comm guided, unguided;
    MPI_Info_create(&info);
    MPI_Info_set(info, "mpi_hw_resource_type", "HWThread");
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_HW_GUIDED, 0, info, &guided);
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_HW_UNGUIDED, 0, info, &unguided);
    if (count == 1) {
        CHECK_MEMBERS(guided, 0, 1, 2, 3);
        CHECK(unguided == MPI_COMM_NULL);
    } else {
        CHECK_MEMBERS(guided, me % 2, me % 2 + 2);
        CHECK_MEMBERS(unguided, me % 2, me % 2 + 2);
        /* The resource that the unguided split names gives the same split. */
        MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_RESOURCE_GUIDED, 0, info, &guided);
        CHECK_MEMBERS(guided, me % 2, me % 2 + 2);
    }
    MPI_Finalize();
}
