/* Settings are control variables: typed, checked, and in effect if written before MPI_Init. */
// mpirun: --mca kill_delay 2.5
#include "check.h"

static MPI_T_enum enumeration;
static int count;

static MPI_T_cvar_handle open_control(const char *name, MPI_Datatype expected) {
    int index;
    MPI_Datatype datatype;
    MPI_T_cvar_handle handle;
    CHECK_EQ(MPI_T_cvar_get_index(name, &index), MPI_SUCCESS);
    MPI_T_cvar_get_info(index, NULL, NULL, NULL, &datatype, &enumeration, NULL, NULL, NULL, NULL);
    CHECK(datatype == expected);
    CHECK_EQ(MPI_T_cvar_handle_alloc(index, NULL, &handle, &count), MPI_SUCCESS);
    return handle;
}

/* Past the limit, a flood's sends wait for their receives. The default limit would take all of it. */
static void check_limit_holds(void) {
    enum { SENDS = 400, SIZE = 16 << 10 };
    static char data[SIZE];
    MPI_Request requests[SENDS];
    for (int i = 0; i < SENDS; i++) {
        if (world_rank() == 0) MPI_Isend(data, SIZE, MPI_CHAR, 1, 0, MPI_COMM_WORLD, &requests[i]);
        MPI_Barrier(MPI_COMM_WORLD);
    }
    int done = 0;
    if (world_rank() == 0) MPI_Request_get_status(requests[SENDS - 1], &done, MPI_STATUS_IGNORE);
    CHECK(!done);
    MPI_Barrier(MPI_COMM_WORLD);
    for (int i = 0; i < SENDS; i++) {
        if (world_rank() == 0) MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
        else MPI_Recv(data, SIZE, MPI_CHAR, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
}

int main(void) {
    int provided, index, items, value, length = 8;
    MPI_T_init_thread(MPI_THREAD_SINGLE, &provided);
    CHECK_EQ(MPI_T_cvar_get_index("no_such_thing", &index), MPI_T_ERR_INVALID_NAME);
    CHECK_EQ(MPI_T_cvar_get_index(NULL, &index), MPI_T_ERR_INVALID);

    double seconds;
    MPI_T_cvar_handle delay = open_control("kill_delay", MPI_DOUBLE);
    MPI_T_cvar_read(delay, &seconds);
    CHECK(seconds == 2.5);
    CHECK_EQ(MPI_T_cvar_write(delay, &(double){-1}), MPI_T_ERR_INVALID);
    CHECK_EQ(MPI_T_cvar_read(delay, NULL), MPI_T_ERR_INVALID);

    char text[1024];
    MPI_T_cvar_handle flag = open_control("oversubscribe", MPI_INT);
    MPI_T_enum_get_info(enumeration, &items, NULL, NULL);
    CHECK_EQ(items, 2);
    MPI_T_enum_get_item(enumeration, 1, &value, text, &length);
    CHECK_STR(text, "yes");
    CHECK_EQ(MPI_T_cvar_write(flag, &value), MPI_SUCCESS);
    MPI_T_cvar_read(flag, &items);
    CHECK_EQ(items, 1);
    CHECK_EQ(MPI_T_enum_get_item(enumeration, 2, &value, NULL, NULL), MPI_T_ERR_INVALID_INDEX);

    MPI_T_cvar_handle list = open_control("btl_tcp_if_exclude", MPI_CHAR), stale = list;
    CHECK_EQ(count, sizeof text);
    CHECK_EQ(MPI_T_cvar_write(list, "docker0"), MPI_SUCCESS);
    MPI_T_cvar_read(list, text);
    CHECK_STR(text, "docker0");
    MPI_T_cvar_handle_free(&list);
    CHECK(list == MPI_T_CVAR_HANDLE_NULL);
    CHECK_EQ(MPI_T_cvar_read(stale, text), MPI_T_ERR_INVALID_HANDLE);

    unsigned long long bytes = 4096;
    MPI_T_cvar_handle limit = open_control("unexpected_limit", MPI_UNSIGNED_LONG_LONG);
    CHECK_EQ(MPI_T_cvar_write(limit, &bytes), MPI_SUCCESS);
    MPI_Init(NULL, NULL);
    CHECK_EQ(MPI_T_cvar_write(limit, &bytes), MPI_T_ERR_CVAR_SET_NEVER);
    check_limit_holds();
    MPI_Finalize();
    MPI_T_finalize();
}
