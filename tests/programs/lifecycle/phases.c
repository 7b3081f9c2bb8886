// Initialising and finalising happen once each; in between the thread level and the allocator answer as asked.
// ranks: 1 3
// compile: -pthread
#include <pthread.h>

#include "../traffic.h"

static int cleaned_up;

static int clean_up(MPI_Comm comm, int key, void *value, void *state) {
    (void)comm, (void)key, (void)value, (void)state;
    int finalized;
    MPI_Finalized(&finalized);
    cleaned_up = !finalized && MPI_Barrier(WORLD) == MPI_SUCCESS;
    return MPI_SUCCESS;
}

static void *ask_if_main(void *answer) { return MPI_Is_thread_main(answer), NULL; }

int main(void) {
    int flag, level, key;
    CHECK(!MPI_Initialized(&flag) && !flag);
    MPI_Init_thread(NULL, NULL, MPI_THREAD_SERIALIZED, &level);
    CHECK(level == MPI_THREAD_SERIALIZED && !MPI_Query_thread(&flag) && flag == level);
    return_errors();
    CHECK_ERROR(MPI_Init(NULL, NULL), MPI_ERR_OTHER);

    pthread_t thread;
    CHECK(!MPI_Is_thread_main(&flag) && flag);
    pthread_create(&thread, NULL, ask_if_main, &flag), pthread_join(thread, NULL);
    CHECK(!flag);

    void *memory;
    MPI_Info hints;
    MPI_Info_create(&hints);
    MPI_Info_set(hints, "mpi_minimum_memory_alignment", "65536");
    CHECK_OK(MPI_Alloc_mem(100000, hints, &memory));
    CHECK_EQ((uintptr_t)memory % 65536, 0);
    verify(fill(memory, 100000, 1), 100000, 1);
    CHECK_OK(MPI_Free_mem(memory));
    CHECK_ERROR(MPI_Free_mem(memory), MPI_ERR_BASE);
    CHECK_ERROR(MPI_Alloc_mem((MPI_Aint)1 << 60, MPI_INFO_NULL, &memory), MPI_ERR_NO_MEM);

    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, clean_up, &key, NULL);
    MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
    MPI_Finalize();
    CHECK(cleaned_up && !MPI_Finalized(&flag) && flag && !MPI_Initialized(&flag) && flag);
}
