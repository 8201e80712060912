/* The bytes of a file, inflated by zlib if they are gzip's. libarchive undoes the other compressions, but it
 * does not verify the checksums of gzip. */
#ifndef LS_DATA_XYZ_GUNZIP_H
#define LS_DATA_XYZ_GUNZIP_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>
#include <zlib.h>

/* Zero it, and set the descriptor, which stays the caller's. */
typedef struct {
    int descriptor;
    bool is_gzip;
    int64_t bytes_read; /* of the file */
    const char *fault;  /* why it failed, or NULL */

    bool is_in_member;
    z_stream stream;
    unsigned char packed[1 << 15], plain[1 << 15];
} ls_gunzip;

/* The size of the next block, which lasts until the next call. It is 0 at the end, and -1 after a fault. */
ssize_t ls_gunzip_next(ls_gunzip *file, const void **block);

void ls_gunzip_release(ls_gunzip *file);

#endif
