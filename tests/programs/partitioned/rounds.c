// Partitions arrive as they become ready, whatever the two sides' partitions and layouts.
// ranks: 1 3
// mpirun:
// mpirun: --mca btl tcp,self --mca btl_tcp_if_include lo
// compile: -pthread
#include "check.h"
#include <pthread.h>

enum { THREADS = 3 };

static int to, from, partitions_out;
static MPI_Request requests[2];

static void *mark_share(void *first) {
    for (int partition = (int)(size_t)first; partition < partitions_out; partition += THREADS)
        MPI_Pready(partition, requests[0]);
    return NULL;
}

/* The receiver has a gap after each value. */
static void rounds(int total, int sent_in, int received_in) {
    int *out = malloc((total + 1) * sizeof *out), *in = calloc(2 * total + 1, sizeof *in), arrived, count;
    int tail = total / received_in, early = (tail + total / sent_in - 1) / (total / sent_in);
    MPI_Datatype spaced;
    MPI_Type_create_resized(MPI_INT, 0, 2 * sizeof(int), &spaced);
    MPI_Type_commit(&spaced);
    MPI_Psend_init(out, sent_in, total / sent_in, MPI_INT, to, 7, MPI_COMM_WORLD, MPI_INFO_NULL, requests);
    MPI_Precv_init(in, received_in, tail, spaced, from, 7, MPI_COMM_WORLD, MPI_INFO_NULL, requests + 1);
    MPI_Type_free(&spaced);
    partitions_out = sent_in - early;
    for (int round = 0; round < 3; round++) {
        for (int i = 0; i < total; i++) out[i] = i + round + world_rank();
        MPI_Startall(2, requests);
        MPI_Pready_range(sent_in - early, sent_in - 1, requests[0]);
        do MPI_Parrived(requests[1], received_in - 1, &arrived);
        while (!arrived);
        for (int i = total - tail; i < total; i++) CHECK_EQ(in[2 * i], i + round + from);
        MPI_Parrived(requests[1], 0, &arrived);
        CHECK(early == sent_in || !arrived);
        MPI_Barrier(MPI_COMM_WORLD);

        pthread_t threads[THREADS];
        MPI_Status statuses[2] = {[1].MPI_ERROR = -1};
        for (size_t i = 0; i < THREADS; i++) pthread_create(threads + i, NULL, mark_share, (void *)i);
        MPI_Waitall(2, requests, statuses);
        for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
        MPI_Get_count(statuses + 1, MPI_INT, &count);
        CHECK(count == total && statuses[1].MPI_SOURCE == from && statuses[1].MPI_TAG == 7);
        CHECK_EQ(statuses[1].MPI_ERROR, MPI_SUCCESS);
        for (int i = 0; i < 2 * total; i++) CHECK_EQ(in[i], i % 2 ? 0 : i / 2 + round + from);
    }
    MPI_Request_free(requests), MPI_Request_free(requests + 1);
    free(out), free(in);
}

static void matching_follows_the_order_of_making(void) {
    int out[2] = {10, 20}, in[2], first = 0;
    MPI_Request all[4];
    for (int i = 0; i < 2; i++) MPI_Psend_init(out + i, 1, 1, MPI_INT, to, 0, MPI_COMM_WORLD, MPI_INFO_NULL, all + i);
    for (int i = 0; i < 2; i++) MPI_Precv_init(in + i, 1, 1, MPI_INT, from, 0, MPI_COMM_WORLD, MPI_INFO_NULL, all + 2 + i);
    MPI_Start(all + 1), MPI_Pready_list(1, &first, all[1]);
    MPI_Start(all), MPI_Pready(0, all[0]);
    MPI_Startall(2, all + 2);
    MPI_Waitall(4, all, MPI_STATUSES_IGNORE);
    CHECK(in[0] == 10 && in[1] == 20);
    for (int i = 0; i < 4; i++) MPI_Request_free(all + i);
}

static void empty_partitions_arrive_only_once_ready(void) {
    int arrived;
    MPI_Request both[2];
    MPI_Psend_init(NULL, 1, 0, MPI_INT, to, 0, MPI_COMM_WORLD, MPI_INFO_NULL, &both[0]);
    MPI_Precv_init(NULL, 1, 0, MPI_INT, from, 0, MPI_COMM_WORLD, MPI_INFO_NULL, &both[1]);
    MPI_Startall(2, both);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Parrived(both[1], 0, &arrived);
    CHECK(!arrived);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Pready(0, both[0]);
    MPI_Waitall(2, both, MPI_STATUSES_IGNORE);
    MPI_Request_free(&both[0]), MPI_Request_free(&both[1]);
}

static void errors_and_empty_cases(void) {
    int out[4] = {1, 2, 3, 4}, in[4] = {0}, arrived;
    MPI_Status status;
    MPI_Request send, receive;
    return_errors();
    CHECK_ERROR(MPI_Precv_init(in, 1, 1, MPI_INT, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, MPI_INFO_NULL, &receive), MPI_ERR_RANK);
    for (int each = 0; each <= 2; each += 2) {
        MPI_Psend_init(out, 2, each, MPI_INT, to, 0, MPI_COMM_WORLD, MPI_INFO_NULL, &send);
        MPI_Precv_init(in, 3, 1, MPI_INT, from, 0, MPI_COMM_WORLD, MPI_INFO_NULL, &receive);
        CHECK_ERROR(MPI_Pready(0, send), MPI_ERR_REQUEST);
        MPI_Start(&send), MPI_Start(&receive);
        CHECK_ERROR(MPI_Pready(2, send), MPI_ERR_ARG);
        CHECK_ERROR(MPI_Pready(0, receive), MPI_ERR_REQUEST);
        CHECK_ERROR(MPI_Parrived(receive, 3, &arrived), MPI_ERR_ARG);
        CHECK_OK(MPI_Pready(0, send));
        CHECK_ERROR(MPI_Pready(0, send), MPI_ERR_REQUEST);
        CHECK_OK(MPI_Pready(1, send));
        CHECK_ERROR(MPI_Wait(&receive, MPI_STATUS_IGNORE), each ? MPI_ERR_TRUNCATE : MPI_SUCCESS);
        CHECK_OK(MPI_Wait(&send, MPI_STATUS_IGNORE));
        CHECK(in[2] == (each ? 3 : 0) && in[3] == 0);
        MPI_Request_free(&send), MPI_Request_free(&receive);
    }
    MPI_Precv_init(in, 2, 2, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_WORLD, MPI_INFO_NULL, &receive);
    MPI_Start(&receive);
    MPI_Parrived(receive, 1, &arrived);
    MPI_Wait(&receive, &status);
    CHECK(arrived && status.MPI_SOURCE == MPI_PROC_NULL);
    MPI_Request_free(&receive);
}

int main(void) {
    int level;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &level);
    to = (world_rank() + 1) % world_size(), from = (world_rank() + world_size() - 1) % world_size();
    rounds(1, 1, 1), rounds(60, 4, 6), rounds(60, 60, 5), rounds(1200000, 8, 3), rounds(120000, 6000, 16);
    matching_follows_the_order_of_making();
    empty_partitions_arrive_only_once_ready();
    errors_and_empty_cases();
    MPI_Finalize();
}
