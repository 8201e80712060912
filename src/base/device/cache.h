/* Compiled kernels, kept between runs. It is only a cache: whatever goes wrong, they are compiled again. */
#ifndef LS_BASE_DEVICE_CACHE_H
#define LS_BASE_DEVICE_CACHE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    uint64_t high, low;
} ls_digest;

/* The digest of these bytes together with all the bytes that `earlier` was made from. */
ls_digest ls_digest_of(const void *bytes, size_t size, ls_digest earlier);

/* Whether there is a whole entry. The caller frees *binary. */
bool ls_cache_read(ls_digest key, char **binary, size_t *size);

void ls_cache_write(ls_digest key, const char *binary, size_t size);

#endif
