/* Assertions for the test programs. A failed one names its place and ends the job. */
#ifndef CHECK_H
#define CHECK_H

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define FAIL(...)                                       \
    do {                                                \
        fprintf(stderr, "%s:%d: ", __FILE__, __LINE__); \
        fprintf(stderr, __VA_ARGS__);                   \
        fprintf(stderr, "\n");                          \
        exit(1);                                        \
    } while (0)

#define CHECK(condition)                                   \
    do {                                                   \
        if (!(condition)) FAIL("%s is false", #condition); \
    } while (0)

/* Compares integers. */
#define CHECK_EQ(actual, expected)                                                          \
    do {                                                                                    \
        long long actual_ = (long long)(actual), expected_ = (long long)(expected);         \
        if (actual_ != expected_) FAIL("%s is %lld, not %lld", #actual, actual_, expected_); \
    } while (0)

#define CHECK_STR(actual, expected)                                                                \
    do {                                                                                           \
        const char *actual_ = (actual), *expected_ = (expected);                                   \
        if (strcmp(actual_, expected_)) FAIL("%s is \"%s\", not \"%s\"", #actual, actual_, expected_); \
    } while (0)

/* Checks that a call returns an error of this class. It needs MPI_ERRORS_RETURN: see return_errors. */
#define CHECK_ERROR(call, expected)                                                          \
    do {                                                                                     \
        int class_ = -1;                                                                     \
        MPI_Error_class((call), &class_);                                                    \
        if (class_ != (expected)) FAIL("%s gave class %d, not %s", #call, class_, #expected); \
    } while (0)

#define CHECK_OK(call) CHECK_ERROR(call, MPI_SUCCESS)

#define LENGTH(array) ((int)(sizeof(array) / sizeof((array)[0])))

static inline int world_rank(void) {
    int rank;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    return rank;
}

static inline int world_size(void) {
    int size;
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    return size;
}

static inline void return_errors(void) {
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
}

#endif
