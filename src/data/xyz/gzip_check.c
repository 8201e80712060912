#include "data/xyz/gzip_check.h"

#include <sys/stat.h>
#include <unistd.h>

static void fill_table(uint32_t table[256]) {
    for (uint32_t byte = 0; byte < 256; byte++) {
        table[byte] = byte;
        for (int bit = 0; bit < 8; bit++)
            table[byte] = (table[byte] >> 1) ^ (table[byte] & 1 ? 0xedb88320U : 0);
    }
}

void ls_gzip_check_add(ls_gzip_check *check, const unsigned char *bytes, size_t size) {
    if (check->table[1] == 0) fill_table(check->table);
    uint32_t crc = ~check->crc;
    for (size_t k = 0; k < size; k++)
        crc = check->table[(crc ^ bytes[k]) & 0xff] ^ (crc >> 8);
    check->crc = ~crc;
    check->size += (uint32_t)size;
}

static uint32_t little_endian(const unsigned char bytes[4]) {
    return bytes[0] | (uint32_t)bytes[1] << 8 | (uint32_t)bytes[2] << 16 | (uint32_t)bytes[3] << 24;
}

bool ls_gzip_is_damaged(const ls_gzip_check *check, int descriptor) {
    struct stat info;
    unsigned char trailer[8];
    if (fstat(descriptor, &info) != 0 ||
        pread(descriptor, trailer, sizeof trailer, info.st_size - (off_t)sizeof trailer) != sizeof trailer)
        return false;
    return little_endian(trailer + 4) == check->size && little_endian(trailer) != check->crc;
}
