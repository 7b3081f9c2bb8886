/* A job that loses every rank has failed. */
// mpirun: --with-ft ulfm
// fails: (SIGKILL)
#include "fault.h"

int main(void) {
    MPI_Init(NULL, NULL);
    die();
}
