/* What the benchmarks' C programs share. */
#ifndef BENCH_PROBE_H
#define BENCH_PROBE_H

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "lockstep/status.h"

static inline _Noreturn void give_up(const char *message) {
    fprintf(stderr, "%s\n", message);
    exit(EXIT_FAILURE);
}

static inline void check(ls_status status) {
    if (status != LS_OK) give_up(ls_last_error());
}

static inline void *zeros(size_t count, size_t size) {
    void *memory = calloc(count, size);
    if (!memory) give_up("out of memory");
    return memory;
}

static inline double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static inline int by_size(const void *a, const void *b) {
    const double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}

/* Sorts the values. */
static inline double median(double *values, size_t count) {
    qsort(values, count, sizeof *values, by_size);
    return (values[(count - 1) / 2] + values[count / 2]) / 2;
}

/* The bytes that a line such as "VmHWM: 12 kB" gives in a file of /proc, or NaN. */
static inline double bytes_in(const char *path, const char *key) {
    FILE *file = fopen(path, "r");
    double bytes = NAN;
    for (char line[256]; file && fgets(line, sizeof line, file);)
        if (strncmp(line, key, strlen(key)) == 0) bytes = 1024 * strtod(line + strlen(key), NULL);
    if (file) fclose(file);
    return bytes;
}

#endif
