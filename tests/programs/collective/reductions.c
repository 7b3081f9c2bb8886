// ranks: 1 2 3 5 9
/* All reductions against a serial loop: a sum, an operation whose order matters, and a pair type with padding. */
#include "forms.h"

#define WORLD MPI_COMM_WORLD
typedef unsigned long long word;
static int rank, size, ordered, in_place;
static MPI_Op op;
static word *out, *in;

/* Composes maps x -> a x + b, held in the halves of a word. */
static word compose(word left, word right) {
    unsigned a = left >> 32, b = left, c = right >> 32, d = right;
    return (word)(a * c) << 32 | (a * d + b);
}
static void compose_all(void *left, void *right, int *count, MPI_Datatype *type) {
    CHECK(*type == MPI_UNSIGNED_LONG_LONG);
    for (int i = 0; i < *count; i++) ((word *)right)[i] = compose(((word *)left)[i], ((word *)right)[i]);
}

static word input(int from, int index) { return value(from, 1, index) * 0x9e3779b97f4a7c15ull | 1ull << 32; }

/* Checks that `in` holds elements from `first` on, reduced over the ranks below `ranks`. */
static void check(int ranks, int first, int count) {
    for (int i = 0; i < count; i++) {
        word total = input(0, first + i);
        for (int r = 1; r < ranks; r++) total = ordered ? compose(total, input(r, first + i)) : total + input(r, first + i);
        CHECK_EQ(in[i], total);
    }
}

static void *prepare(int count, int here) {
    for (int i = 0; i < count; i++) in[i] = 0, (here ? in : out)[i] = input(rank, i);
    return here ? MPI_IN_PLACE : out;
}

static void reduce_all_ways(int n, int root) {
    const MPI_Datatype type = MPI_UNSIGNED_LONG_LONG;
    void *sendbuf = prepare(n, in_place && rank == root);
    RUN(Reduce, Ireduce, sendbuf, rank == root ? in : NULL, n, type, op, root, WORLD);
    check(size, 0, rank == root ? n : 0);

    sendbuf = prepare(n, in_place);
    RUN_C(Allreduce, Iallreduce, sendbuf, in, n, type, op, WORLD);
    check(size, 0, n);

    sendbuf = prepare(n, in_place);
    RUN(Scan, Iscan, sendbuf, in, n, type, op, WORLD);
    check(rank + 1, 0, n);

    sendbuf = prepare(n, in_place);
    RUN(Exscan, Iexscan, sendbuf, rank == 0 && !in_place ? NULL : in, n, type, op, WORLD);
    check(rank, 0, rank == 0 && !in_place ? 0 : n);

    sendbuf = prepare(n, in_place);
    RUN(Reduce_scatter_block, Ireduce_scatter_block, sendbuf, in, n / size, type, op, WORLD);
    check(size, rank * (n / size), n / size);

    int counts[9], first = 0;
    for (int r = 0; r < size; r++) counts[r] = n / size * ((r + 1) % 3) / 2, first += r < rank ? counts[r] : 0;
    sendbuf = prepare(n, in_place);
    RUN(Reduce_scatter, Ireduce_scatter, sendbuf, in, counts, type, op, WORLD);
    check(size, first, counts[rank]);
}

static void padded_pairs(int n) {
    struct { double value; int rank; } *pairs = calloc(n + 1, sizeof *pairs);
    for (int i = 0; i < n; i++) pairs[i].value = (rank + i) % size, pairs[i].rank = rank;
    RUN(Allreduce, Iallreduce, MPI_IN_PLACE, pairs, n, MPI_DOUBLE_INT, MPI_MINLOC, WORLD);
    for (int i = 0; i < n; i++) CHECK(pairs[i].value == 0 && (pairs[i].rank + i) % size == 0);
    free(pairs);
}

static void scattering_in_place_spares_the_rest(int n) {
    int each = n / size, *numbers = calloc(n + 1, sizeof *numbers);
    for (int i = 0; i < n; i++) numbers[i] = 1;
    RUN(Reduce_scatter_block, Ireduce_scatter_block, MPI_IN_PLACE, numbers, each, MPI_INT, MPI_SUM, WORLD);
    for (int i = 0; i < n; i++) CHECK_EQ(numbers[i], i < each ? size : 1);
    free(numbers);
}

static void same_bits_everywhere(int n) {
    double *sums = (double *)in, *first = (double *)out;
    for (int i = 0; i < n; i++) sums[i] = 1.0 / (1 + value(rank, 0, i) % 1009);
    RUN(Allreduce, Iallreduce, MPI_IN_PLACE, sums, n, MPI_DOUBLE, MPI_SUM, WORLD);
    memcpy(first, sums, n * sizeof *sums);
    MPI_Bcast(first, n, MPI_DOUBLE, 0, WORLD);
    CHECK(!memcmp(first, sums, n * sizeof *sums));
}

int main(void) {
    const int lengths[] = {0, 1, 29, 1500, 70001};
    MPI_Op composition;
    MPI_Init(NULL, NULL);
    rank = world_rank(), size = world_size();
    MPI_Op_create(compose_all, 0, &composition);
    out = malloc(70001 * sizeof *out), in = malloc(70001 * sizeof *in);
    for (int l = 0; l < LENGTH(lengths); l++) {
        for (int turn = 0; turn < 4; turn++) {
            form = (turn + l) % FORMS, in_place = turn % 2, ordered = turn / 2;
            op = ordered ? composition : MPI_SUM;
            reduce_all_ways(lengths[l], (turn + l) % size);
        }
        padded_pairs(lengths[l]), same_bits_everywhere(lengths[l]);
        scattering_in_place_spares_the_rest(lengths[l]);
    }
    MPI_Op_free(&composition);
    MPI_Finalize();
}
