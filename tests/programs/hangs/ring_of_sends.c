// Long sends are not buffered. Without debugging information the calling function is named.
// ranks: 6
// fails: ranks 0-4: in MPI_Send from main in
// fails: waiting to send to own rank+1, tag 3, on halo
// fails: cycle of waiting ranks: 0 -> 1 -> 2 -> 3 -> 4 -> 5 -> 0
// compile: -g0
#include "../check.h"

int main(void) {
    static char block[1 << 20];
    MPI_Comm halo;
    MPI_Init(NULL, NULL);
    MPI_Comm_dup(MPI_COMM_WORLD, &halo);
    MPI_Comm_set_name(halo, "halo");
    MPI_Send(block, sizeof block, MPI_CHAR, (world_rank() + 1) % world_size(), 3, halo);
    MPI_Finalize();
}
