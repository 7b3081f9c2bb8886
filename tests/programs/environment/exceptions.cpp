// ranks: 1
#include "check.h"

static void throw_code(MPI_Comm *, int *code, ...) { throw *code; }

int main() {
    MPI_Init(nullptr, nullptr);
    MPI_Errhandler handler;
    MPI_Comm_create_errhandler(throw_code, &handler);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
    int caught = 0;
    for (int round = 0; round < 2; round++) {
        try {
            MPI_Send(nullptr, 0, MPI_INT, 5, 0, MPI_COMM_WORLD);
        } catch (int code) {
            caught += code == MPI_ERR_RANK;
        }
    }
    CHECK_EQ(caught, 2);
    MPI_Finalize();
}
