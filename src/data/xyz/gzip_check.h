/* The checksum of a gzip file. libarchive verifies those of the other compressions, but not this one. */
#ifndef LS_DATA_XYZ_GZIP_CHECK_H
#define LS_DATA_XYZ_GZIP_CHECK_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Zero it before the first use. */
typedef struct {
    uint32_t crc, size; /* of the decompressed bytes, as gzip's trailer holds them */
    uint32_t table[256];
} ls_gzip_check;

void ls_gzip_check_add(ls_gzip_check *check, const unsigned char *bytes, size_t size);

/* Whether the open file ends in a trailer for as many bytes as were added, with another checksum.
 * Pipes and joined streams have no such trailer to look at. */
bool ls_gzip_is_damaged(const ls_gzip_check *check, int descriptor);

#endif
