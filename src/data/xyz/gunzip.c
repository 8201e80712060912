#include "data/xyz/gunzip.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

enum { WITH_GZIP_HEADER = 16 + MAX_WBITS };

/* Fills the block of input. Only the last block is short, even from a pipe. */
static void refill(ls_gunzip *file) {
    size_t size = 0;
    for (ssize_t got = 1; got != 0 && size < sizeof file->packed && !file->fault;) {
        got = read(file->descriptor, file->packed + size, sizeof file->packed - size);
        if (got < 0 && errno != EINTR) file->fault = strerror(errno);
        if (got > 0) size += (size_t)got;
    }

    if (file->bytes_read == 0 && size >= 2 && file->packed[0] == 0x1f && file->packed[1] == 0x8b) {
        file->is_gzip = true;
        if (inflateInit2(&file->stream, WITH_GZIP_HEADER) != Z_OK) file->fault = "out of memory";
    }

    file->bytes_read += (int64_t)size;
    file->stream.next_in = file->packed;
    file->stream.avail_in = (uInt)size;
}

/* Files that were joined are members one after another. Zeros after a member are padding. */
static void inflate_some(ls_gunzip *file) {
    z_stream *stream = &file->stream;
    for (; !file->is_in_member && stream->avail_in && *stream->next_in == 0; stream->avail_in--)
        stream->next_in++;
    if (!file->is_in_member && !stream->avail_in) return;

    const int outcome = inflate(stream, Z_NO_FLUSH);
    file->is_in_member = outcome != Z_STREAM_END;
    if (outcome == Z_STREAM_END)
        inflateReset(stream);
    else if (outcome != Z_OK)
        file->fault = stream->msg ? stream->msg : "it ends too soon";
}

ssize_t ls_gunzip_next(ls_gunzip *file, const void **block) {
    z_stream *stream = &file->stream;
    stream->next_out = file->plain;
    stream->avail_out = sizeof file->plain;

    while (!file->fault && stream->avail_out == sizeof file->plain) {
        if (!file->is_gzip || !stream->avail_in) refill(file);
        if (file->fault) break;
        if (!file->is_gzip) {
            *block = file->packed;
            return stream->avail_in;
        }
        if (!stream->avail_in && !file->is_in_member) return 0;
        inflate_some(file);
    }

    *block = file->plain;
    return file->fault ? -1 : (ssize_t)(sizeof file->plain - stream->avail_out);
}

void ls_gunzip_release(ls_gunzip *file) {
    if (file->is_gzip) inflateEnd(&file->stream);
}
