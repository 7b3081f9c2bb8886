// ranks: 1 3
#include "check.h"

static int deleted;

static int copy_unless_extra(MPI_Comm comm, int key, void *extra, void *in, void *out, int *flag) {
    *(void **)out = in, *flag = 1;
    return extra ? MPI_ERR_OTHER : MPI_SUCCESS;
}

static int count_deletion(MPI_Comm comm, int key, void *value, void *extra) {
    deleted++;
    return MPI_SUCCESS;
}

static int asserts_no_any_tag(MPI_Comm comm) {
    MPI_Info info;
    char value[8];
    int length = sizeof value, found;
    MPI_Comm_get_info(comm, &info);
    MPI_Info_get_string(info, "mpi_assert_no_any_tag", &length, value, &found);
    MPI_Info_free(&info);
    return found && !strcmp(value, "true");
}

static void names_and_hints_are_not_passed_on(void) {
    MPI_Info info;
    MPI_Comm first, second;
    char name[MPI_MAX_OBJECT_NAME];
    int length, result;
    MPI_Info_create(&info);
    MPI_Info_set(info, "mpi_assert_no_any_tag", "true");
    MPI_Comm_dup_with_info(MPI_COMM_WORLD, info, &first);
    MPI_Comm_set_name(first, " solver  ");
    MPI_Comm_dup(first, &second);
    CHECK(asserts_no_any_tag(first) && !asserts_no_any_tag(second));
    MPI_Comm_set_info(second, info);
    CHECK(asserts_no_any_tag(second));
    MPI_Comm_get_name(first, name, &length);
    CHECK_STR(name, " solver");
    MPI_Comm_get_name(second, name, &length);
    CHECK_EQ(length, 0);
    MPI_Comm_get_name(MPI_COMM_NULL, name, &length);
    CHECK_STR(name, "MPI_COMM_NULL");
    MPI_Comm_compare(first, second, &result);
    CHECK_EQ(result, MPI_CONGRUENT);
}

static void attributes_are_copied_at_the_call(void) {
    int good, bad, found;
    void *value;
    MPI_Comm original, copy;
    MPI_Request request;
    MPI_Comm_dup(MPI_COMM_WORLD, &original);
    MPI_Comm_create_keyval(copy_unless_extra, count_deletion, &good, NULL);
    MPI_Comm_create_keyval(copy_unless_extra, count_deletion, &bad, &bad);
    MPI_Comm_set_attr(original, good, &good);
    MPI_Comm_idup(original, &copy, &request);
    MPI_Comm_set_attr(original, bad, &bad);
    CHECK_OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
    MPI_Comm_get_attr(copy, good, &value, &found);
    CHECK(found && value == &good);
    MPI_Comm_free(&copy);
    CHECK_EQ(deleted, 1);

    CHECK_ERROR(MPI_Comm_dup(original, &copy), MPI_ERR_OTHER);
    CHECK(copy == MPI_COMM_NULL);
    CHECK_EQ(deleted, 2);
    CHECK_ERROR(MPI_Comm_idup_with_info(original, MPI_INFO_NULL, &copy, &request), MPI_ERR_OTHER);
    CHECK_OK(MPI_Barrier(original));
}

/* Messages are sent on the newest first and received on the oldest first. */
static void many_live_communicators_stay_apart(void) {
    enum { COUNT = 100000, STEP = 997 };
    static MPI_Comm comms[COUNT];
    static int numbers[COUNT];
    static MPI_Request requests[COUNT];
    int next = (world_rank() + 1) % world_size(), sent = 0;
    for (int i = 0; i < COUNT; i++) MPI_Comm_dup(MPI_COMM_WORLD, &comms[numbers[i] = i]);
    for (int i = (COUNT - 1) / STEP * STEP; i >= 0; i -= STEP)
        MPI_Isend(&numbers[i], 1, MPI_INT, next, 0, comms[i], &requests[sent++]);
    for (int i = 0, number; i < COUNT; i += STEP) {
        MPI_Recv(&number, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, comms[i], MPI_STATUS_IGNORE);
        CHECK_EQ(number, i);
    }
    MPI_Waitall(sent, requests, MPI_STATUSES_IGNORE);
    for (int i = 0; i < COUNT; i++) MPI_Comm_free(&comms[i]);
}

int main(void) {
    MPI_Init(NULL, NULL);
    return_errors();
    names_and_hints_are_not_passed_on();
    attributes_are_copied_at_the_call();
    many_live_communicators_stay_apart();
    MPI_Comm world = MPI_COMM_WORLD;
    CHECK_ERROR(MPI_Comm_free(&world), MPI_ERR_COMM);
    MPI_Finalize();
}
