/* A binary file as its reader needs it: regular, uncompressed and mapped. */
#ifndef LS_DATA_CONTAINERS_PLAIN_FILE_H
#define LS_DATA_CONTAINERS_PLAIN_FILE_H

#include "data/containers/keyed.h"
#include "data/xyz/lines.h"

typedef struct {
    const char *path; /* for a library to open */
    ls_span bytes;
} ls_plain_file;

/* Calls `read` on the file that `lines` has just opened, and finishes the reading. A compressed file or a
 * pipe is first copied to a temporary file. */
ls_status ls_read_plain_file(ls_lines *lines, ls_status (*read)(const ls_plain_file *file, ls_keyed *keyed),
                             const ls_read_options *options, ls_reading *reading);

/* A little-endian integer of `size` bytes, which need not be aligned. */
static inline uint64_t ls_integer_at(const char *bytes, size_t size) {
    uint64_t value = 0;
    memcpy(&value, bytes, size);
    return value;
}

#endif
