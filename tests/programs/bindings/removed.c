// ranks: 1
// The calls of MPI-1 that later standards removed.
#include "check.h"

static int calls;

static void count_call(MPI_Comm *comm, int *code, ...) { calls++; }

static void expect(MPI_Datatype type, MPI_Aint lb, MPI_Aint ub) {
    MPI_Aint got[3];
    MPI_Type_lb(type, &got[0]);
    MPI_Type_ub(type, &got[1]);
    MPI_Type_extent(type, &got[2]);
    CHECK(got[0] == lb && got[1] == ub && got[2] == ub - lb);
    MPI_Type_free(&type);
}

int main(void) {
    MPI_Init(NULL, NULL);
    int lengths[] = {1, 2, 1};
    MPI_Aint places[] = {-8, 16, 100}, address;
    MPI_Datatype type, members[] = {MPI_LB, MPI_INT, MPI_UB};
    MPI_Type_struct(3, lengths, places, members, &type);
    expect(type, -8, 100);
    MPI_Type_hindexed(2, lengths, places, MPI_INT, &type);
    expect(type, -8, 24);
    MPI_Type_hvector(2, 1, 12, MPI_INT, &type);
    expect(type, 0, 16);
    MPI_Address(lengths, &address);
    CHECK(address == (MPI_Aint)lengths);

    MPI_Errhandler handler, current;
    MPI_Errhandler_create(count_call, &handler);
    MPI_Errhandler_set(MPI_COMM_WORLD, handler);
    MPI_Errhandler_get(MPI_COMM_WORLD, &current);
    MPI_Comm_rank(MPI_COMM_WORLD, NULL);
    CHECK(current == handler && calls == 1);
    MPI_Finalize();
}
