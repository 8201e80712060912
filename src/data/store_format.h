/* A store's bytes: the frames as records.h lays them out, their offsets, the notes, and a trailer. */
#ifndef LS_DATA_STORE_FORMAT_H
#define LS_DATA_STORE_FORMAT_H

#include <stdio.h>

#include "data/records.h"

/* Raise it whenever the layout changes, or what a reader makes of a file. */
enum { LS_STORE_VERSION = 3 };

typedef struct {
    ls_file_facts facts;
    uint64_t frame_bytes, frame_count, note_bytes;
    uint64_t stamp;    /* of the source, the read options and the version */
    uint64_t checksum; /* of every byte before it */
} ls_store_trailer;

/* Reads the source straight into the stream, holding only a frame and the offsets. A failure to write is
 * LS_ERR_IO. */
ls_status ls_store_encode(ls_format_reader read, const char *path, const ls_read_options *options,
                          uint64_t stamp, FILE *stream);

/* Whether the bytes, which are aligned for a double, are a whole and sound store with this stamp. */
bool ls_store_decode(const char *bytes, size_t size, uint64_t stamp, ls_contents *contents);

#endif
