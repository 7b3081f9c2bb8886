/* Events tell the life of a message in order, and their callbacks may call MPI. */
#include <stddef.h>

#include "check.h"

static const char *const types[] = {"send_begun",         "send_ended",      "receive_posted", "receive_queued",
                                    "message_unexpected", "receive_matched", "receive_ended",  "operation_cancelled"};
static MPI_T_event_registration registrations[LENGTH(types)];
static char story[1024];
static MPI_Count latest, lost;
static int heard, freed;

struct message {
    int peer, tag;
    MPI_Count bytes;
    unsigned long long operation;
};

static void tell(MPI_T_event_instance event, MPI_T_event_registration registration, MPI_T_cb_safety safety, void *type) {
    struct message message;
    MPI_Count time, bytes;
    int source, found;
    CHECK(registration == registrations[(const char *const *)type - types] && safety == MPI_T_CB_REQUIRE_NONE);
    CHECK_EQ(MPI_T_event_copy(event, &message), MPI_SUCCESS);
    CHECK_EQ(MPI_T_event_read(event, 2, &bytes), MPI_SUCCESS);
    CHECK_EQ(bytes, message.bytes);
    CHECK_EQ(MPI_T_event_read(event, 4, &bytes), MPI_T_ERR_INVALID_INDEX);
    MPI_T_event_get_source(event, &source);
    MPI_T_event_get_timestamp(event, &time);
    CHECK(time >= latest);
    latest = time;
    MPI_T_source_get_timestamp(source, &time);
    CHECK(time >= latest);
    /* This would deadlock under the channel's lock. */
    MPI_Iprobe(0, 0, MPI_COMM_SELF, &found, MPI_STATUS_IGNORE);
    sprintf(story + strlen(story), "%s(%d,%d,%d) ", *(const char *const *)type,
            message.peer == MPI_ANY_SOURCE ? -1 : message.peer, message.tag, (int)message.bytes);
}

static void expect(const char *expected) {
    CHECK_STR(story, expected);
    story[0] = 0;
}

static void count_freed(MPI_T_event_registration registration, MPI_T_cb_safety safety, void *data) {
    (void)registration, (void)safety;
    ++*(int *)data;
}

/* While one callback runs, further events wait; this one raises more than can. */
enum { FLOOD = 70000 };

static void flood(MPI_T_event_instance event, MPI_T_event_registration registration, MPI_T_cb_safety safety, void *data) {
    (void)event, (void)registration, (void)safety, (void)data;
    if (heard++ > 0) return;
    for (int i = 0; i < FLOOD; i++) MPI_Sendrecv_replace(&i, 1, MPI_INT, 0, 0, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE);
}

static void count_lost(MPI_Count count, MPI_T_event_registration registration, int source, MPI_T_cb_safety safety,
                       void *data) {
    (void)registration, (void)source, (void)safety, (void)data;
    lost += count;
}

static MPI_T_event_registration listen_to(const char *type, MPI_Comm comm, MPI_T_event_cb_function *callback, void *data) {
    int index;
    MPI_T_event_registration registration;
    CHECK_EQ(MPI_T_event_get_index(type, &index), MPI_SUCCESS);
    CHECK_EQ(MPI_T_event_handle_alloc(index, &comm, MPI_INFO_NULL, &registration), MPI_SUCCESS);
    CHECK_EQ(MPI_T_event_register_callback(registration, MPI_T_CB_REQUIRE_THREAD_SAFE, MPI_INFO_NULL, data, callback),
             MPI_SUCCESS);
    return registration;
}

static void check_descriptions(void) {
    MPI_Datatype datatypes[8];
    MPI_Aint places[8];
    MPI_Info infos[4];
    MPI_T_source_order order;
    MPI_Count ticks;
    int count = 8;
    MPI_T_event_get_info(0, NULL, NULL, NULL, datatypes, places, &count, NULL, &infos[0], NULL, NULL, NULL);
    CHECK(count == 4 && datatypes[2] == MPI_COUNT && places[3] == offsetof(struct message, operation));
    MPI_T_source_get_num(&count);
    CHECK_EQ(count, 1);
    MPI_T_source_get_info(0, NULL, NULL, NULL, NULL, &order, &ticks, NULL, &infos[1]);
    CHECK(order == MPI_T_SOURCE_ORDERED && ticks == 1000000000);
    CHECK_EQ(MPI_T_event_handle_set_info(registrations[0], infos[0]), MPI_SUCCESS);
    CHECK_EQ(MPI_T_event_callback_set_info(registrations[0], MPI_T_CB_REQUIRE_THREAD_SAFE, infos[0]), MPI_SUCCESS);
    MPI_T_event_handle_get_info(registrations[0], &infos[2]);
    MPI_T_event_callback_get_info(registrations[0], MPI_T_CB_REQUIRE_THREAD_SAFE, &infos[3]);
    for (int i = 0; i < LENGTH(infos); i++) CHECK_OK(MPI_Info_free(&infos[i]));
}

int main(void) {
    static char data[1000000];
    int provided;
    MPI_Request request;
    MPI_Message message;
    MPI_Init(NULL, NULL);
    MPI_T_init_thread(MPI_THREAD_SINGLE, &provided);
    for (int i = 0; i < LENGTH(types); i++) registrations[i] = listen_to(types[i], MPI_COMM_WORLD, tell, (void *)&types[i]);
    check_descriptions();
    MPI_Barrier(MPI_COMM_WORLD);

    if (world_rank() == 0) {
        MPI_Send(data, 10, MPI_CHAR, 1, 5, MPI_COMM_WORLD);
        expect("send_begun(1,5,10) send_ended(1,5,10) ");
        MPI_Barrier(MPI_COMM_WORLD);
        MPI_Send(data, sizeof data, MPI_CHAR, 1, 6, MPI_COMM_WORLD);
        expect("send_begun(1,6,1000000) send_ended(1,6,1000000) ");
    } else {
        MPI_Mprobe(0, 5, MPI_COMM_WORLD, &message, MPI_STATUS_IGNORE);
        MPI_Mrecv(data, 20, MPI_CHAR, &message, MPI_STATUS_IGNORE);
        expect("message_unexpected(0,5,10) receive_matched(0,5,10) receive_ended(0,5,10) ");
        MPI_Irecv(data, sizeof data, MPI_CHAR, MPI_ANY_SOURCE, 6, MPI_COMM_WORLD, &request);
        MPI_Barrier(MPI_COMM_WORLD);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        expect("receive_posted(-1,6,1000000) receive_queued(-1,6,1000000) receive_matched(0,6,1000000) "
               "receive_ended(0,6,1000000) ");
    }
    MPI_Irecv(data, 3, MPI_CHAR, 0, 7, MPI_COMM_WORLD, &request);
    MPI_Cancel(&request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    for (int i = 0; i < LENGTH(types); i++) MPI_T_event_handle_free(registrations[i], &freed, count_freed);
    expect("receive_posted(0,7,3) receive_queued(0,7,3) operation_cancelled(0,7,0) ");
    CHECK_EQ(freed, LENGTH(types));
    CHECK_EQ(MPI_T_event_handle_free(registrations[0], NULL, NULL), MPI_T_ERR_INVALID_HANDLE);

    MPI_T_event_set_dropped_handler(listen_to("send_begun", MPI_COMM_SELF, flood, NULL), count_lost);
    MPI_Sendrecv_replace(data, 1, MPI_CHAR, 0, 1, 0, 1, MPI_COMM_SELF, MPI_STATUS_IGNORE);
    CHECK(lost > 0);
    CHECK_EQ(heard + lost, FLOOD + 1);
    MPI_T_finalize();
    MPI_Finalize();
}
