/* A heat solver that outlives its ranks: it checkpoints with MPI-IO, replaces the ranks that die and goes back to the
 * last checkpoint. The answer is the same to the bit, whoever dies.
 *
 *     mpicc solver.c -o solver
 *     mpirun --with-ft ulfm -n 4 ./solver              no failure
 *     mpirun --with-ft ulfm -n 4 ./solver 2@130 0@410  rank 2 dies at step 130, and rank 0 at step 410
 */
#include <mpi-ext.h>
#include <mpi.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { ROWS = 32, COLUMNS = 128, STEPS = 600, INTERVAL = 100, MOST_RANKS = 1024 };

/* This rank's rows, between a copy of each neighbour's nearest. */
static double grid[ROWS + 2][COLUMNS];
static MPI_Comm comm = MPI_COMM_NULL;
static int rank;

/* All that a replacement has to be told. */
static struct {
    int size, saved_step, vacancies[MOST_RANKS];
} job;

static int advance(void) {
    static double next[ROWS + 2][COLUMNS];
    int up = rank > 0 ? rank - 1 : MPI_PROC_NULL, down = rank + 1 < job.size ? rank + 1 : MPI_PROC_NULL;
    if (MPI_Sendrecv(grid[1], COLUMNS, MPI_DOUBLE, up, 0, grid[ROWS + 1], COLUMNS, MPI_DOUBLE, down, 0, comm,
                     MPI_STATUS_IGNORE) ||
        MPI_Sendrecv(grid[ROWS], COLUMNS, MPI_DOUBLE, down, 0, grid[0], COLUMNS, MPI_DOUBLE, up, 0, comm,
                     MPI_STATUS_IGNORE))
        return 0;
    for (int i = 1; i <= ROWS; i++) {
        next[i][0] = rank * ROWS + i;
        for (int j = 1; j < COLUMNS - 1; j++)
            next[i][j] = (grid[i - 1][j] + grid[i + 1][j] + grid[i][j - 1] + grid[i][j + 1]) / 4;
    }
    memcpy(grid[1], next[1], ROWS * sizeof grid[0]);
    return 1;
}

/* Two files take turns, so that a failure while one is written leaves the other whole. */
static const char *checkpoint_name(int step) { return step / INTERVAL % 2 ? "solver.odd" : "solver.even"; }

static int checkpoint(int step, int writing) {
    MPI_File file;
    MPI_Offset offset = (MPI_Offset)rank * ROWS * sizeof grid[0];
    int mode = writing ? MPI_MODE_WRONLY | MPI_MODE_CREATE : MPI_MODE_RDONLY;
    if (MPI_File_open(comm, checkpoint_name(step), mode, MPI_INFO_NULL, &file)) return 0;
    int error = writing ? MPI_File_write_at_all(file, offset, grid[1], ROWS * COLUMNS, MPI_DOUBLE, MPI_STATUS_IGNORE)
                        : MPI_File_read_at_all(file, offset, grid[1], ROWS * COLUMNS, MPI_DOUBLE, MPI_STATUS_IGNORE);
    return !MPI_File_close(&file) && !error;
}

static int restore(void) {
    memset(grid, 0, sizeof grid);
    return job.saved_step == 0 || checkpoint(job.saved_step, 0);
}

/* Gives every survivor the same answer. A rank that met an error first frees the others from waiting for it. */
static int all_fine(MPI_Comm among, int fine) {
    if (!fine) MPIX_Comm_revoke(among);
    return MPIX_Comm_agree(among, &fine) == MPI_SUCCESS && fine;
}

/* Makes one communicator of survivors and replacements, in which every rank has its old number. `root` is this
 * process's argument for a broadcast from the first survivor. */
static int unite(MPI_Comm inter, int root, int is_replacement) {
    MPI_Comm merged;
    MPI_Comm_set_errhandler(inter, MPI_ERRORS_RETURN);
    int fine = !MPI_Bcast(&job, sizeof job, MPI_BYTE, root, inter);
    if (is_replacement) {
        /* The survivors may have given up. If they have not, this is one more failure for them. */
        if (!fine) exit(1);
        MPI_Comm_rank(inter, &rank);
        rank = job.vacancies[rank];
    }
    if (fine && !MPI_Intercomm_merge(inter, is_replacement, &merged)) {
        MPI_Comm_split(merged, 0, rank, &comm);
        MPI_Comm_free(&merged);
    }
    /* Any error above comes from a failure, which the agreement then reports to everybody. */
    fine = !MPIX_Comm_agree(inter, &fine);
    if (!fine && comm != MPI_COMM_NULL) MPI_Comm_free(&comm);
    return fine;
}

/* Lists the ranks that no survivor has, and gives their number. */
static int find_vacancies(MPI_Comm survivors, int *count) {
    int taken[MOST_RANKS] = {0};
    taken[rank] = 1, *count = 0;
    if (MPI_Allreduce(MPI_IN_PLACE, taken, job.size, MPI_INT, MPI_MAX, survivors)) return 0;
    for (int i = 0; i < job.size; i++)
        if (!taken[i]) job.vacancies[(*count)++] = i;
    return 1;
}

static void repair(const char *program) {
    MPI_Comm before = comm, survivors;
    comm = MPI_COMM_NULL;
    for (int attempt = 0; comm == MPI_COMM_NULL; attempt++) {
        if (attempt == 20) MPI_Abort(before, 1);
        MPI_Comm inter = MPI_COMM_NULL;
        int place, count;
        MPIX_Comm_shrink(before, &survivors);
        MPI_Comm_free(&before);
        before = survivors;
        MPI_Comm_rank(survivors, &place);
        int fine = find_vacancies(survivors, &count) &&
                   !MPI_Comm_spawn(program, MPI_ARGV_NULL, count, MPI_INFO_NULL, 0, survivors, &inter,
                                   MPI_ERRCODES_IGNORE);
        if (all_fine(survivors, fine)) unite(inter, place == 0 ? MPI_ROOT : MPI_PROC_NULL, 0);
        else if (inter != MPI_COMM_NULL) MPIX_Comm_revoke(inter);
        if (inter != MPI_COMM_NULL) MPI_Comm_free(&inter);
    }
    MPI_Comm_free(&before);
}

/* Replacements get no arguments, so each failure happens once. */
static void fail_if_asked(char **arguments, int step) {
    for (int victim, when; *arguments; arguments++)
        if (sscanf(*arguments, "%d@%d", &victim, &when) == 2 && victim == rank && when == step) raise(SIGKILL);
}

static int sum_bits(uint64_t *sum) {
    uint64_t bits[ROWS * COLUMNS], own = 0;
    memcpy(bits, grid[1], sizeof bits);
    for (int i = 0; i < ROWS * COLUMNS; i++) own = own * 31 + bits[i];
    return !MPI_Allreduce(&own, sum, 1, MPI_UINT64_T, MPI_SUM, comm);
}

int main(int argc, char **argv) {
    MPI_Comm parent;
    MPI_Init(&argc, &argv);
    MPI_Comm_get_parent(&parent);
    if (parent == MPI_COMM_NULL) {
        MPI_Comm_size(MPI_COMM_WORLD, &job.size);
        MPI_Comm_rank(MPI_COMM_WORLD, &rank);
        if (job.size > MOST_RANKS) MPI_Abort(MPI_COMM_WORLD, 1);
        /* Unlike a duplicate, this cannot fail. */
        MPIX_Comm_shrink(MPI_COMM_WORLD, &comm);
        MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    } else if (!unite(parent, 0, 1)) {
        return 1;
    }

    uint64_t sum = 0;
    for (int restored = 0, size; job.saved_step < STEPS;) {
        int step = job.saved_step, goal = step + INTERVAL;
        MPI_Comm_size(comm, &size);
        int fine = size == job.size && (restored || restore());
        for (; fine && step < goal; step++) {
            fail_if_asked(argv + 1, step);
            fine = advance();
        }
        restored = all_fine(comm, fine && (goal == STEPS ? sum_bits(&sum) : checkpoint(goal, 1)));
        if (restored) job.saved_step = goal;
        else repair(argv[0]);
    }
    if (rank == 0) {
        printf("checksum %016llx\n", (unsigned long long)sum);
        for (int file = 0; file < 2; file++) MPI_File_delete(checkpoint_name(file * INTERVAL), MPI_INFO_NULL);
    }
    MPI_Finalize();
}
