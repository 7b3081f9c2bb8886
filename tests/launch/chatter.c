/* Ranks that talk for ever, and leave the file "talking" once they have begun. */
#include "traffic.h"

int main(void) {
    MPI_Init(NULL, NULL);
    MPI_Barrier(WORLD);
    raise_flag("talking");
    for (;;) usleep(10000), MPI_Barrier(WORLD);
}
