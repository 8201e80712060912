/* Allocation that reports failure as a status, and small size arithmetic. */
#ifndef LS_BASE_MEMORY_H
#define LS_BASE_MEMORY_H

#include <stddef.h>
#include <stdlib.h>

#include "base/status.h"

// NOLINTNEXTLINE(bugprone-sizeof-expression): it mistakes an array of pointers for a slip
#define LS_COUNT(array) (sizeof(array) / sizeof *(array))

enum { LS_ALIGNMENT = 64 }; /* a cache line, and the widest vector */

static inline size_t ls_min_size(size_t a, size_t b) {
    return a < b ? a : b;
}

static inline size_t ls_max_size(size_t a, size_t b) {
    return a > b ? a : b;
}

static inline size_t ls_divide_up(size_t n, size_t divisor) {
    return (n + divisor - 1) / divisor;
}

static inline size_t ls_round_up(size_t n, size_t multiple) {
    return ls_divide_up(n, multiple) * multiple;
}

/* Zeroed memory for free(), or NULL with the error recorded. A count of 0 succeeds. */
void *ls_alloc(size_t count, size_t size);
#define LS_ALLOC(pointer, count) (((pointer) = ls_alloc((count), sizeof *(pointer))) ? LS_OK : LS_ERR_MEMORY)

/* Grows the array at *address to hold `count` elements, keeping its contents; new ones are not set.
 * On failure the array is as it was. */
ls_status ls_reserve(void *address, size_t *capacity, size_t count, size_t size);
#define LS_RESERVE(pointer, capacity, count) ls_reserve(&(pointer), &(capacity), (count), sizeof *(pointer))

/* Allocations that are released together. A zeroed pool is empty. */
typedef struct {
    struct ls_pool_item *newest;
} ls_pool;

/* Zeroed memory on an LS_ALIGNMENT boundary, or NULL with the error recorded.
 * The pages of a large allocation cost nothing until they are touched. */
void *ls_pool_alloc(ls_pool *pool, size_t count, size_t size);
#define LS_POOL_ALLOC(pool, pointer, count)                                                                  \
    (((pointer) = ls_pool_alloc((pool), (count), sizeof *(pointer))) ? LS_OK : LS_ERR_MEMORY)

/* The same, for bytes that are swept again and again. A large allocation gets huge pages, if the system
 * has any. */
void *ls_pool_alloc_hot(ls_pool *pool, size_t bytes);

/* Gives the pages of some scratch memory back to the system until they are next used. Afterwards each byte
 * is either as it was or zero. */
void ls_discard(void *start, size_t bytes);

/* A formatted string that lives in the pool, or NULL with the error recorded. */
char *ls_pool_format(ls_pool *pool, const char *format, ...) LS_PRINTF(2);

void ls_pool_release(ls_pool *pool);

#endif
