/* Payloads that show shifted, stale or foreign bytes, and a way to keep a rank out of MPI. */
#ifndef TRAFFIC_H
#define TRAFFIC_H

#include <stdint.h>
#include <unistd.h>

#include "check.h"

#define WORLD MPI_COMM_WORLD

static inline unsigned char pattern(size_t at, long seed) { return (at + 1 + seed * 7919ull) * 0x9E3779B97F4A7C15ull >> 56; }

static inline void *fill(void *buffer, size_t length, long seed) {
    for (size_t at = 0; at < length; at++) ((unsigned char *)buffer)[at] = pattern(at, seed);
    return buffer;
}

static inline void *filled(size_t length, long seed) { return fill(malloc(length + 1), length, seed); }

static inline void verify(const void *buffer, size_t length, long seed) {
    for (size_t at = 0; at < length; at++)
        if (((const unsigned char *)buffer)[at] != pattern(at, seed)) FAIL("byte %zu of %zu with seed %ld differs", at, length, seed);
}

static inline int bytes_in(const MPI_Status *status) {
    int count;
    MPI_Get_count(status, MPI_BYTE, &count);
    return count;
}

/* Ranks signal through files in the test's directory, so that one can wait without calling MPI. */
static inline void raise_flag(const char *name) { CHECK(fclose(fopen(name, "w")) == 0); }

static inline void await_flag(const char *name) {
    while (unlink(name)) usleep(1000);
}

#endif
