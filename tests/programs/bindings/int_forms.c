// ranks: 1
// The int forms of the calls that the point-to-point tests make with large counts, and a few on datatypes.
#include "check.h"

typedef int Persistent(const void *, int, MPI_Datatype, int, int, MPI_Comm, MPI_Request *);

int main(void) {
    MPI_Init(NULL, NULL);
    const MPI_Comm self = MPI_COMM_SELF;
    MPI_Request requests[2];
    MPI_Message message;
    int sent = 0, received;

    MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0);
    Persistent *modes[] = {MPI_Send_init, MPI_Bsend_init, MPI_Rsend_init, MPI_Ssend_init};
    for (sent = 0; sent < LENGTH(modes); sent++) {
        MPI_Irecv(&received, 1, MPI_INT, 0, 0, self, &requests[0]);
        modes[sent](&sent, 1, MPI_INT, 0, 0, self, &requests[1]);
        MPI_Start(&requests[1]);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
        MPI_Request_free(&requests[1]);
        CHECK_EQ(received, sent);
    }

    sent = 20;
    MPI_Isendrecv(&sent, 1, MPI_INT, 0, 1, &received, 1, MPI_INT, 0, 1, self, requests);
    MPI_Wait(requests, MPI_STATUS_IGNORE);
    CHECK_EQ(received, 20);
    sent = 21;
    MPI_Bsend(&sent, 1, MPI_INT, 0, 2, self);
    MPI_Isendrecv_replace(&received, 1, MPI_INT, 0, 3, 0, 2, self, requests);
    MPI_Mprobe(0, 3, self, &message, MPI_STATUS_IGNORE);
    MPI_Imrecv(&sent, 1, MPI_INT, &message, &requests[1]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    CHECK(received == 21 && sent == 20);

    MPI_Datatype type;
    char name[MPI_MAX_OBJECT_NAME];
    int size, length;
    MPI_Type_create_f90_real(15, MPI_UNDEFINED, &type);
    MPI_Type_size(type, &size);
    MPI_Type_dup(type, &type);
    MPI_Type_set_name(type, "precise");
    MPI_Type_get_name(type, name, &length);
    CHECK(size == 8 && length == 7);
    CHECK_STR(name, "precise");
    MPI_Finalize();
}
