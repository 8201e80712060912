#include "base/memory.h"

#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

struct ls_pool_item {
    struct ls_pool_item *older;
};

/* Leaves room to add a header or to double a size without overflow. */
static int is_possible(size_t count, size_t size) {
    return size == 0 || count <= (size_t)PTRDIFF_MAX / 2 / size;
}

static void *reported(void *memory, size_t count, size_t size) {
    if (!memory) ls_set_error("out of memory: cannot allocate %.0f MB", (double)count * (double)size / 1e6);
    return memory;
}

void *ls_alloc(size_t count, size_t size) {
    return reported(is_possible(count, size) ? calloc(ls_max_size(count * size, 1), 1) : NULL, count, size);
}

ls_status ls_reserve(void *address, size_t *capacity, size_t count, size_t size) {
    if (count <= *capacity) return LS_OK;
    const size_t wanted = ls_max_size(count, *capacity + *capacity / 2);

    void *array;
    memcpy(&array, address, sizeof array);
    array = is_possible(wanted, size) ? realloc(array, wanted * size) : NULL;
    if (!reported(array, wanted, size)) return LS_ERR_MEMORY;

    memcpy(address, &array, sizeof array);
    *capacity = wanted;
    return LS_OK;
}

void *ls_pool_alloc(ls_pool *pool, size_t count, size_t size) {
    struct ls_pool_item *item =
        is_possible(count, size) ? calloc(sizeof *item + LS_ALIGNMENT + count * size, 1) : NULL;
    if (!reported(item, count, size)) return NULL;

    item->older = pool->newest;
    pool->newest = item;
    char *start = (char *)(item + 1);
    return start + (-(uintptr_t)start % LS_ALIGNMENT);
}

void *ls_pool_alloc_hot(ls_pool *pool, size_t bytes) {
    const size_t huge_page = 2 << 20;
    if (bytes < huge_page / 4) return ls_pool_alloc(pool, bytes, 1);

    const size_t pages = ls_divide_up(bytes, huge_page);
    char *start = ls_pool_alloc(pool, pages + 1, huge_page);
    if (!start) return NULL;

    start += -(uintptr_t)start % huge_page;
    (void)madvise(start, pages * huge_page, MADV_HUGEPAGE);
    return start;
}

void ls_discard(void *start, size_t bytes) {
    const size_t page = (size_t)sysconf(_SC_PAGESIZE), skipped = -(uintptr_t)start % page;
    if (bytes > skipped)
        (void)madvise((char *)start + skipped, (bytes - skipped) / page * page, MADV_DONTNEED);
}

char *ls_pool_format(ls_pool *pool, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const size_t size = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
    va_end(arguments);

    char *text = ls_pool_alloc(pool, size, 1);
    if (!text) return NULL;
    va_start(arguments, format);
    vsnprintf(text, size, format, arguments);
    va_end(arguments);
    return text;
}

void ls_pool_release(ls_pool *pool) {
    while (pool->newest) {
        struct ls_pool_item *item = pool->newest;
        pool->newest = item->older;
        free(item);
    }
}
