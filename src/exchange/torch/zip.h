/* Zip archives, whole and in memory. */
#ifndef LS_EXCHANGE_TORCH_ZIP_H
#define LS_EXCHANGE_TORCH_ZIP_H

#include "base/memory.h"

enum {
    LS_ZIP_MAX_MEMBERS = 65536,
    LS_ZIP_MAX_EXPANSION = 20, /* weights hardly compress */
    LS_ZIP_FREE_MIB = 64,      /* it may always unpack to this much */
};

typedef struct {
    const char *name;
    void *bytes; /* when read: aligned, with a NUL after them */
    size_t size;
} ls_zip_member;

typedef struct {
    ls_zip_member *members; /* sorted by name */
    size_t count, unpacked_size;
} ls_zip;

/* Everything lives in `pool`. Checksums are checked, and any fault is LS_ERR_INPUT. */
ls_status ls_zip_read(ls_pool *pool, const char *path, ls_zip *zip);

/* NULL if there is none. */
const ls_zip_member *ls_zip_find(const ls_zip *zip, const char *name);

/* Writes atomically, with no compression and no dates. */
ls_status ls_zip_write(const char *path, const ls_zip_member *members, size_t count);

#endif
