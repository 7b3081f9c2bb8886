// ranks: 2 5
// mpirun:
// mpirun: --mca name_folder .
#include "self.h"

int main(void) {
    MPI_Init(NULL, NULL);
    return_errors();
    int serves = world_rank() % 2 == 0;
    const char *service = "../a name/with anything";
    char port[MPI_MAX_PORT_NAME] = "", found[MPI_MAX_PORT_NAME];
    MPI_Comm side, inter;
    MPI_Comm_split(MPI_COMM_WORLD, serves, 0, &side);

    if (world_rank() == 0) {
        CHECK_ERROR(MPI_Lookup_name(service, MPI_INFO_NULL, found), MPI_ERR_NAME);
        CHECK_OK(MPI_Open_port(MPI_INFO_NULL, port));
        CHECK_OK(MPI_Publish_name(service, MPI_INFO_NULL, port));
        CHECK_ERROR(MPI_Publish_name(service, MPI_INFO_NULL, "another"), MPI_ERR_SERVICE);
        CHECK_ERROR(MPI_Unpublish_name(service, MPI_INFO_NULL, "another"), MPI_ERR_SERVICE);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    CHECK_OK(MPI_Lookup_name(service, MPI_INFO_NULL, found));

    /* The next accept passes over the call that gave up. */
    if (!serves) CHECK_ERROR(MPI_Comm_connect(found, info_of("timeout", "0.02"), 0, side, &inter), MPI_ERR_PORT);
    MPI_Barrier(MPI_COMM_WORLD);
    for (int round = 0; round < 3; round++) {
        CHECK_OK((serves ? MPI_Comm_accept : MPI_Comm_connect)(found, MPI_INFO_NULL, 0, side, &inter));
        talk(inter);
        CHECK_OK(MPI_Comm_disconnect(&inter));
    }

    if (world_rank() == 0) {
        CHECK_OK(MPI_Unpublish_name(service, MPI_INFO_NULL, port));
        CHECK_ERROR(MPI_Unpublish_name(service, MPI_INFO_NULL, port), MPI_ERR_SERVICE);
        CHECK_OK(MPI_Close_port(port));
        CHECK_ERROR(MPI_Close_port(port), MPI_ERR_PORT);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    CHECK_ERROR((serves ? MPI_Comm_accept : MPI_Comm_connect)(found, MPI_INFO_NULL, 0, side, &inter), MPI_ERR_PORT);
    CHECK_ERROR(MPI_Comm_connect("not a port", MPI_INFO_NULL, 0, side, &inter), MPI_ERR_PORT);
    MPI_Finalize();
}
