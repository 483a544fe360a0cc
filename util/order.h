/* Compares numbers, and sorts and searches arrays whose items start with a 64-bit key. */
#ifndef UTIL_ORDER_H
#define UTIL_ORDER_H

#include "util/blob.h"

#include <stdlib.h>

static inline uint64_t larger(uint64_t left, uint64_t right) {
    return left > right ? left : right;
}

static inline uint64_t smaller(uint64_t left, uint64_t right) {
    return left < right ? left : right;
}

/* For qsort and bsearch. */
static inline int compare_u64(const void *left, const void *right) {
    uint64_t first = *(const uint64_t *)left;
    uint64_t second = *(const uint64_t *)right;
    return (first > second) - (first < second);
}

/* Returns the number of items. */
static inline size_t sort_by_first_u64(const struct blob *array, size_t item_size) {
    size_t count = array->size / item_size;
    if (count)
        qsort(array->data, count, item_size, compare_u64);
    return count;
}

/* In a sorted array, the number of items whose key is at most `key`. */
static inline size_t count_up_to(const struct blob *array, size_t item_size, uint64_t key) {
    size_t count = 0;
    for (size_t end = array->size / item_size; count < end;) {
        size_t middle = count + (end - count) / 2;
        if (compare_u64(array->data + middle * item_size, &key) <= 0)
            count = middle + 1;
        else
            end = middle;
    }
    return count;
}

#endif
