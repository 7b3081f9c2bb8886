// ranks: 7
#include "../comm/members.h"

static void inspect(MPI_Comm grid) {
    int me = world_rank(), kind, rank, before, after, dims[2], periods[2], coords[2];
    MPI_Topo_test(grid, &kind);
    CHECK_EQ(kind, MPI_CART);
    MPI_Cart_get(grid, 2, dims, periods, coords);
    CHECK(dims[0] == 3 && dims[1] == 2 && periods[0] && !periods[1] && coords[0] == me / 2 && coords[1] == me % 2);
    MPI_Cart_coords(grid, 5, 2, coords);
    CHECK(coords[0] == 2 && coords[1] == 1);
    MPI_Cart_rank(grid, (int[]){-1, 0}, &rank);
    CHECK_EQ(rank, 4);
    MPI_Cart_shift(grid, 0, 1, &before, &after);
    CHECK(before == (me + 4) % 6 && after == (me + 2) % 6);
    MPI_Cart_shift(grid, 1, 1, &before, &after);
    CHECK_EQ(me % 2 ? after : before, MPI_PROC_NULL);
    CHECK_ERROR(MPI_Cart_rank(grid, (int[]){0, 2}, &rank), MPI_ERR_ARG);
    CHECK_ERROR(MPI_Cart_coords(grid, 6, 2, coords), MPI_ERR_RANK);
    CHECK_ERROR(MPI_Graphdims_get(grid, &before, &after), MPI_ERR_TOPOLOGY);

    MPI_Comm slice;
    MPI_Cart_sub(grid, (int[]){1, 0}, &slice);
    CHECK_MEMBERS(slice, me % 2, me % 2 + 2, me % 2 + 4);
    MPI_Cart_sub(grid, (int[]){0, 0}, &slice);
    CHECK_MEMBERS(slice, me);
    MPI_Cartdim_get(slice, &rank);
    CHECK_EQ(rank, 0);
}

int main(void) {
    MPI_Init(NULL, NULL);
    return_errors();
    int dims[] = {0, 0}, periods[] = {1, 0}, rank;
    MPI_Comm grid, copy;
    MPI_Dims_create(6, 2, dims);
    MPI_Cart_map(MPI_COMM_WORLD, 2, dims, periods, &rank);
    CHECK_EQ(rank, world_rank() < 6 ? world_rank() : MPI_UNDEFINED);
    MPI_Cart_create(MPI_COMM_WORLD, 2, dims, periods, 1, &grid);
    CHECK_EQ(grid == MPI_COMM_NULL, world_rank() == 6);
    if (grid != MPI_COMM_NULL) {
        MPI_Comm_dup(grid, &copy);
        inspect(grid);
        inspect(copy);
    }
    CHECK_ERROR(MPI_Cart_create(MPI_COMM_WORLD, 2, (int[]){4, 2}, periods, 0, &grid), MPI_ERR_ARG);
    CHECK_ERROR(MPI_Cart_create(MPI_COMM_WORLD, 2, (int[]){-1, -1}, periods, 0, &grid), MPI_ERR_DIMS);
    CHECK_ERROR(MPI_Cartdim_get(MPI_COMM_WORLD, &rank), MPI_ERR_TOPOLOGY);
    MPI_Finalize();
}
