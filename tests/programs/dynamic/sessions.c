// ranks: 1 4
#include "self.h"

static int value_is(MPI_Info info, const char *key, const char *expected) {
    char value[64];
    int length = sizeof value, found;
    MPI_Info_get_string(info, key, &length, value, &found);
    MPI_Info_free(&info);
    return found && !strcmp(value, expected);
}

static void process_sets(MPI_Session session) {
    char name[8];
    int count, length = sizeof name;
    MPI_Info info;
    MPI_Group group;
    MPI_Session_get_num_psets(session, MPI_INFO_NULL, &count);
    MPI_Session_get_nth_pset(session, MPI_INFO_NULL, 0, &length, name);
    CHECK_STR(name, "mpi://W");
    CHECK_EQ(length, sizeof "mpi://WORLD");
    CHECK_ERROR(MPI_Session_get_nth_pset(session, MPI_INFO_NULL, count, &length, name), MPI_ERR_ARG);
    MPI_Session_get_pset_info(session, "mpi://SELF", &info);
    CHECK(value_is(info, "mpi_size", "1"));
    CHECK_ERROR(MPI_Group_from_session_pset(session, "mpi://NOWHERE", &group), MPI_ERR_ARG);
}

/* The message is too long to leave before it is received, and the sender does not wait for it. */
static void halves_meet(MPI_Group world, int rank) {
    static int sent[300000], received[LENGTH(sent)];
    MPI_Group halves[2];
    MPI_Comm inter;
    MPI_Request request;
    for (int half = 0; half < 2; half++) MPI_Group_incl(world, 2, (int[]){half, half + 2}, &halves[half]);
    CHECK_OK(MPI_Intercomm_create_from_groups(halves[rank % 2], 1, halves[1 - rank % 2], 1, "halves", MPI_INFO_NULL, MPI_ERRORS_RETURN, &inter));
    talk(inter);
    sent[LENGTH(sent) - 1] = 42;
    if (rank == 0) {
        MPI_Isend(sent, LENGTH(sent), MPI_INT, 0, 0, inter, &request);
        MPI_Request_free(&request);
    } else if (rank == 1) {
        MPI_Recv(received, LENGTH(received), MPI_INT, 0, 0, inter, MPI_STATUS_IGNORE);
        CHECK_EQ(received[LENGTH(received) - 1], 42);
    }
    MPI_Comm_free(&inter);
}

static void buffers_follow_the_session(MPI_Session session, MPI_Comm comm, int rank) {
    void *address;
    int size, value;
    MPI_Comm copy;
    MPI_Request request;
    MPI_Comm_dup(comm, &copy);
    CHECK_ERROR(MPI_Bsend(&rank, 1, MPI_INT, rank, 0, copy), MPI_ERR_BUFFER);
    MPI_Session_attach_buffer(session, MPI_BUFFER_AUTOMATIC, 0);
    CHECK_OK(MPI_Bsend(&rank, 1, MPI_INT, rank, 0, copy));
    MPI_Session_iflush_buffer(session, &request);
    MPI_Recv(&value, 1, MPI_INT, rank, 0, copy, MPI_STATUS_IGNORE);
    CHECK_EQ(value, rank);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Session_flush_buffer(session);
    MPI_Session_detach_buffer(session, &address, &size);
    CHECK(address == MPI_BUFFER_AUTOMATIC);
    MPI_Comm_free(&copy);
}

static void use_a_session(void) {
    MPI_Session session;
    MPI_Info info;
    MPI_Group world;
    MPI_Comm comm;
    int rank, size, sum;
    CHECK_OK(MPI_Session_init(info_of("thread_level", "MPI_THREAD_FUNNELED"), MPI_ERRORS_RETURN, &session));
    MPI_Session_get_info(session, &info);
    CHECK(value_is(info, "thread_level", "MPI_THREAD_FUNNELED"));
    process_sets(session);
    MPI_Group_from_session_pset(session, "mpi://WORLD", &world);
    CHECK_OK(MPI_Comm_create_from_group(world, "the same every time", MPI_INFO_NULL, MPI_ERRORS_RETURN, &comm));
    MPI_Comm_rank(comm, &rank);
    MPI_Comm_size(comm, &size);
    MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, comm);
    CHECK_EQ(sum, size * (size - 1) / 2);
    buffers_follow_the_session(session, comm, rank);
    if (size == 4) halves_meet(world, rank);
    MPI_Comm_free(&comm);
    MPI_Group_free(&world);
    CHECK_OK(MPI_Session_finalize(&session));
    CHECK(session == MPI_SESSION_NULL);
}

int main(void) {
    MPI_Session session;
    int initialized;
    CHECK_ERROR(MPI_Session_init(info_of("thread_level", "many"), MPI_ERRORS_RETURN, &session), MPI_ERR_INFO_VALUE);
    use_a_session();
    use_a_session();
    MPI_Initialized(&initialized);
    CHECK(!initialized);
    MPI_Init(NULL, NULL);
    use_a_session();
    MPI_Finalize();
    use_a_session();
}
