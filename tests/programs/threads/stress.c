// Four threads a rank send seeded, mixed traffic on shared and private communicators and windows, and check every byte.
// With an argument it runs for that many seconds and also checks that memory stops growing.
// ranks: 2 6
// compile: -pthread -O2
#include <pthread.h>
#include <sys/resource.h>

#include "../traffic.h"

enum { THREADS = 4, LONGEST = 1 << 20, BURST = 24, ROUNDS_PER_LAP = 60 };

static int rank, size;
static long lap;
static MPI_Comm shared, own[THREADS];
static MPI_Win window;
static long increments[THREADS];

/* The same on every rank, so both ends of a message know its size. */
static unsigned draw(uint64_t *state) { return (*state = *state * 6364136223846793005ull + 1442695040888963407ull) >> 33; }

static int draw_length(uint64_t *state, int longest) { return draw(state) % (1u << draw(state) % 21) % longest; }

static void round_of(int thread, uint64_t *state, char *out, char *in) {
    MPI_Comm comm = draw(state) % 2 ? shared : own[thread];
    int shift = draw(state) % size, to = (rank + shift) % size, from = (rank + size - shift) % size;
    int length = draw_length(state, LONGEST), seed = draw(state), flag, index;
    MPI_Request requests[2 * BURST];
    MPI_Status status;
    MPI_Message message;
    fill(out, length, seed + rank);
    switch (draw(state) % 9) {
    case 0:
        MPI_Sendrecv(out, length, MPI_BYTE, to, thread, in, length, MPI_BYTE, MPI_ANY_SOURCE, thread, own[thread], &status);
        CHECK_EQ(status.MPI_SOURCE, from);
        MPI_Barrier(own[thread]);
        break;
    case 1:
        MPI_Issend(out, length, MPI_BYTE, to, thread, comm, requests);
        MPI_Mprobe(from, thread, comm, &message, &status);
        MPI_Mrecv(in, bytes_in(&status), MPI_BYTE, &message, &status);
        MPI_Wait(requests, MPI_STATUS_IGNORE);
        break;
    case 2:
        MPI_Bsend(out, length, MPI_BYTE, to, thread, comm);
        MPI_Irecv(in, length, MPI_BYTE, from, thread, comm, requests);
        for (flag = 0; !flag;) MPI_Test(requests, &flag, &status);
        break;
    case 3:
        length -= length % BURST;
        for (int i = 0, part = length / BURST; i < BURST; i++) {
            MPI_Comm either = i % 2 ? shared : own[thread];
            MPI_Isend(out + i * part, part, MPI_BYTE, to, thread, either, &requests[i]);
            MPI_Irecv(in + i * part, part, MPI_BYTE, from, thread, either, &requests[BURST + i]);
        }
        for (index = 0; index != MPI_UNDEFINED;) MPI_Waitany(2 * BURST, requests, &index, MPI_STATUS_IGNORE);
        break;
    case 4:
        from = shift;
        MPI_Ibcast(memcpy(in, out, length), length, MPI_BYTE, from, own[thread], requests);
        if (draw(state) % size == (unsigned)rank) usleep(1500);
        MPI_Wait(requests, MPI_STATUS_IGNORE);
        break;
    case 5:
        MPI_Allreduce(out, in, length /= 8, MPI_UNSIGNED_CHAR, MPI_SUM, own[thread]);
        for (int other = 1; other < size; other++)
            for (int at = 0; at < length; at++) in[at] -= pattern(at, seed + other);
        from = 0;
        break;
    case 6: {
        MPI_Comm copy;
        MPI_Datatype gapped;
        MPI_Comm_dup(own[thread], &copy);
        MPI_Type_vector(length /= 2, 1, 2, MPI_BYTE, &gapped);
        MPI_Type_commit(&gapped);
        MPI_Isendrecv(out, length, MPI_BYTE, to, 0, in, 1, gapped, from, 0, copy, requests);
        MPI_Type_free(&gapped), MPI_Comm_free(&copy);
        MPI_Wait(requests, MPI_STATUS_IGNORE);
        for (int at = 0; at < length; at++) in[at] = in[2 * at];
        break;
    }
    case 7: {
        long one = 1, before;
        MPI_Fetch_and_op(&one, &before, MPI_LONG, to, 0, MPI_SUM, window);
        MPI_Win_flush(to, window);
        CHECK(before >= 0);
        increments[thread]++;
        return;
    }
    default:
        MPI_Irecv(in, 1, MPI_BYTE, MPI_ANY_SOURCE, THREADS + thread, comm, requests);
        MPI_Cancel(requests), MPI_Wait(requests, &status);
        CHECK(!MPI_Test_cancelled(&status, &flag) && flag);
        return;
    }
    verify(in, length, seed + from);
}

static void *run_thread(void *number) {
    int thread = (int)(long)number;
    uint64_t state = lap * THREADS + thread;
    char *out = malloc(LONGEST), *in = malloc(LONGEST);
    for (int round = 0; round < ROUNDS_PER_LAP; round++) round_of(thread, &state, out, in);
    free(out), free(in);
    return NULL;
}

static long peak_kib(void) {
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_maxrss;
}

int main(int argc, char **argv) {
    int provided, more = 1;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
    rank = world_rank(), size = world_size();
    double seconds = argc > 1 ? atof(argv[1]) : 0, began = MPI_Wtime();
    long counter = 0, halfway = 0, total = 0;
    MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0);
    MPI_Comm_dup(WORLD, &shared);
    for (int thread = 0; thread < THREADS; thread++) MPI_Comm_dup(WORLD, &own[thread]);
    MPI_Win_create(&counter, sizeof counter, 1, MPI_INFO_NULL, WORLD, &window);
    MPI_Win_lock_all(0, window);
    for (; more; lap++) {
        pthread_t threads[THREADS];
        for (long thread = 0; thread < THREADS; thread++) pthread_create(&threads[thread], NULL, run_thread, (void *)thread);
        for (int thread = 0; thread < THREADS; thread++) pthread_join(threads[thread], NULL);
        if (MPI_Wtime() - began < seconds / 2) halfway = peak_kib();
        more = lap < 4 || MPI_Wtime() - began < seconds;
        MPI_Bcast(&more, 1, MPI_INT, 0, WORLD);
    }
    MPI_Win_unlock_all(window);
    MPI_Win_free(&window);
    for (int thread = 0; thread < THREADS; thread++) total += increments[thread];
    CHECK_EQ(counter, total); /* each shift sends as many to a rank as from it */
    if (seconds) {
        printf("rank %d: %ld laps; peak memory %ld KiB halfway, %ld KiB at the end\n", rank, lap, halfway, peak_kib());
        CHECK(peak_kib() < 1.2 * halfway);
    }
    MPI_Finalize();
}
