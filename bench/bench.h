/* Helpers that the benchmarks share. */
#ifndef BENCH_BENCH_H
#define BENCH_BENCH_H

#include "util/process/deadline.h"

#include <fatrt/fatrt.h>

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static inline void check(fatrt_status status) {
    if (status == FATRT_OK)
        return;
    fprintf(stderr, "%s\n", fatrt_error_message());
    exit(1);
}

static inline int compare_doubles(const void *left, const void *right) {
    return (*(const double *)left > *(const double *)right) -
           (*(const double *)left < *(const double *)right);
}

/* Sorts the values. */
static inline double median(double *values, size_t count) {
    qsort(values, count, sizeof *values, compare_doubles);
    return values[count / 2];
}

static inline long resident_kib(void) {
    char line[128] = "";
    char *second = line;
    FILE *file = fopen("/proc/self/statm", "r");
    if (!file || !fgets(line, sizeof line, file) || strtol(line, &second, 10) == 0)
        exit(1);
    fclose(file);
    return strtol(second, NULL, 10) * sysconf(_SC_PAGESIZE) / 1024;
}

#endif
