// fails: MPI_Send: called before MPI_Init
#include "../check.h"

int main(void) { return MPI_Send(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD); }
