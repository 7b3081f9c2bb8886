// Bad arguments and truncation give their classes, write nothing outside the buffer and leave the library usable.
#include "../traffic.h"

int main(void) {
    MPI_Init(NULL, NULL);
    return_errors();
    int rank = world_rank(), peer = 1 - rank, word = 0, flag;
    MPI_Request request = MPI_REQUEST_NULL, stale;
    MPI_Message message = MPI_MESSAGE_NULL;
    CHECK_ERROR(MPI_Send(&word, 1, MPI_INT, 2, 0, WORLD), MPI_ERR_RANK);
    CHECK_ERROR(MPI_Send(&word, 1, MPI_INT, MPI_ANY_SOURCE, 0, WORLD), MPI_ERR_RANK);
    CHECK_ERROR(MPI_Send(&word, 1, MPI_INT, peer, MPI_ANY_TAG, WORLD), MPI_ERR_TAG);
    CHECK_ERROR(MPI_Send(&word, -1, MPI_INT, peer, 0, WORLD), MPI_ERR_COUNT);
    CHECK_ERROR(MPI_Send(NULL, 1, MPI_INT, peer, 0, WORLD), MPI_ERR_BUFFER);
    CHECK_ERROR(MPI_Send(&word, 1, MPI_DATATYPE_NULL, peer, 0, WORLD), MPI_ERR_TYPE);
    CHECK_OK(MPI_Send(NULL, 0, MPI_DATATYPE_NULL, MPI_PROC_NULL, 0, WORLD));
    CHECK_ERROR(MPI_Send(&word, 1, MPI_INT, peer, 0, MPI_COMM_NULL), MPI_ERR_COMM);
    CHECK_ERROR(MPI_Bsend(&word, 1, MPI_INT, peer, 0, WORLD), MPI_ERR_BUFFER);
    CHECK_ERROR(MPI_Iprobe(7, 0, WORLD, &flag, MPI_STATUS_IGNORE), MPI_ERR_RANK);
    CHECK_ERROR(MPI_Mrecv(&word, 1, MPI_INT, &message, MPI_STATUS_IGNORE), MPI_ERR_REQUEST);
    CHECK_ERROR(MPI_Request_free(&request), MPI_ERR_REQUEST);

    MPI_Irecv(&word, 1, MPI_INT, rank, 0, WORLD, &request);
    CHECK_ERROR(MPI_Start(&request), MPI_ERR_REQUEST);
    CHECK_ERROR(MPI_Grequest_complete(request), MPI_ERR_REQUEST);
    MPI_Send(&flag, 1, MPI_INT, rank, 0, WORLD);
    stale = request;
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    CHECK_ERROR(MPI_Wait(&stale, MPI_STATUS_IGNORE), MPI_ERR_REQUEST);

    for (int length = 10; length <= 10000000; length *= 10)
        for (int room = 0; room < length; room += length / 2 + 1) {
            char *buffer = filled(length, rank);
            MPI_Status status;
            if (rank == 0) {
                CHECK_OK(MPI_Send(buffer, length, MPI_BYTE, 1, 5, WORLD));
            } else {
                CHECK_ERROR(MPI_Recv(buffer, room, MPI_BYTE, 0, MPI_ANY_TAG, WORLD, &status), MPI_ERR_TRUNCATE);
                CHECK(status.MPI_SOURCE == 0 && status.MPI_TAG == 5);
                verify(buffer, room, 0);
                verify(fill(buffer, room, 1), length, 1);
            }
            free(buffer);
        }

    /* One request succeeds, one fails, and one can never complete. */
    int pair[2] = {1, 2}, in[3];
    MPI_Request three[3];
    MPI_Status statuses[3];
    for (int tag = 0; tag < 3; tag++) MPI_Irecv(&in[tag], 1, MPI_INT, peer, tag, WORLD, &three[tag]);
    for (int tag = 0; tag < 2; tag++) MPI_Send(pair, 1 + tag, MPI_INT, peer, tag, WORLD);
    CHECK_ERROR(MPI_Waitall(3, three, statuses), MPI_ERR_IN_STATUS);
    CHECK_OK(statuses[0].MPI_ERROR);
    CHECK_ERROR(statuses[1].MPI_ERROR, MPI_ERR_TRUNCATE);
    CHECK_ERROR(statuses[2].MPI_ERROR, MPI_ERR_PENDING);
    CHECK(three[1] == MPI_REQUEST_NULL && three[2] != MPI_REQUEST_NULL);
    MPI_Cancel(&three[2]);
    CHECK_OK(MPI_Wait(&three[2], MPI_STATUS_IGNORE));

    /* A request keeps the handler of its communicator, although that has been freed. */
    MPI_Comm copy;
    MPI_Comm_dup(WORLD, &copy);
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_ARE_FATAL), MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_ARE_FATAL);
    MPI_Irecv(in, 1, MPI_INT, peer, 0, copy, &request);
    MPI_Send(pair, 2, MPI_INT, peer, 0, copy);
    MPI_Comm_free(&copy);
    CHECK_ERROR(MPI_Wait(&request, MPI_STATUS_IGNORE), MPI_ERR_TRUNCATE);
    MPI_Finalize();
}
