// MPI_Alloc_mem's blocks are apart, take no descriptors, and are not a forked child's to change.
// ranks: 1 2
#include "check.h"
#include <stdint.h>
#include <sys/wait.h>
#include <unistd.h>

enum { BLOCKS = 5000 };

static int first_free_descriptor(void) {
    int descriptor = dup(0);
    close(descriptor);
    return descriptor;
}

static void many_blocks(void) {
    static unsigned char *blocks[BLOCKS];
    int descriptor = first_free_descriptor();
    for (int i = 0; i < BLOCKS; i++) {
        MPI_Alloc_mem(i % 1000 ? i % 300 : 70 << 20, MPI_INFO_NULL, blocks + i);
        memset(blocks[i], i, i % 300);
    }
    CHECK_EQ(first_free_descriptor(), descriptor);
    for (int i = 0; i < BLOCKS; i++) {
        for (int at = 0; at < i % 300; at++) CHECK_EQ(blocks[i][at], i % 256);
        CHECK_OK(MPI_Free_mem(blocks[i]));
    }
    CHECK_ERROR(MPI_Free_mem(blocks[1]), MPI_ERR_BASE);
}

static void windows_start_as_zeros(MPI_Aint size) {
    for (int round = 0; round < 2; round++) {
        MPI_Win win;
        char *base;
        MPI_Win_allocate(size, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &base, &win);
        for (MPI_Aint at = 0; at < size; at++) CHECK_EQ(base[at]++, 0);
        MPI_Win_free(&win);
    }
}

int main(void) {
    MPI_Init(NULL, NULL);
    return_errors();
    int *block, *other, status;
    MPI_Info info;
    MPI_Info_create(&info);
    MPI_Info_set(info, "mpi_minimum_memory_alignment", "2097152");
    MPI_Alloc_mem(20 << 20, info, &block);
    MPI_Info_free(&info);
    CHECK_EQ((uintptr_t)block % 2097152, 0);

    *block = 1;
    if (fork() == 0) {
        int inherited = (*block)++;
        MPI_Free_mem(block);
        _exit(inherited);
    }
    wait(&status);
    CHECK(WIFEXITED(status) && WEXITSTATUS(status) == 1);
    CHECK_EQ(*block, 1);

    many_blocks();
    windows_start_as_zeros(100), windows_start_as_zeros(300001);
    CHECK_ERROR(MPI_Alloc_mem((MPI_Aint)1 << 46, MPI_INFO_NULL, &other), MPI_ERR_NO_MEM);
    CHECK_ERROR(MPI_Alloc_mem(PTRDIFF_MAX, MPI_INFO_NULL, &other), MPI_ERR_NO_MEM);
    CHECK_OK(MPI_Free_mem(block));
    MPI_Finalize();
}
