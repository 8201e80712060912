#include "data/containers/plain_file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/variable.h"

typedef struct {
    char path[PATH_MAX];
    FILE *stream; /* or NULL */
} copy;

static ls_status cannot_copy(const copy *c) {
    return ls_fail(LS_ERR_INPUT, "cannot unpack it to %s (%s): unpack it yourself, or set TMPDIR", c->path,
                   strerror(errno));
}

static ls_status make_copy(ls_lines *lines, copy *c) {
    const char *folder = ls_variable("TMPDIR");
    snprintf(c->path, sizeof c->path, "%s/lockstep-unpacked-XXXXXX", folder ? folder : "/tmp");
    const int descriptor = mkostemp(c->path, O_CLOEXEC);
    c->stream = descriptor >= 0 ? fdopen(descriptor, "w+") : NULL;
    if (!c->stream) return cannot_copy(c);

    ls_span block;
    do {
        LS_CHECK(ls_lines_next_block(lines, &block));
        if (fwrite(block.at, 1, ls_span_length(block), c->stream) != ls_span_length(block))
            return cannot_copy(c);
    } while (block.at < block.end);
    return fflush(c->stream) == 0 ? LS_OK : cannot_copy(c);
}

static ls_status map(int descriptor, ls_span *bytes) {
    struct stat info;
    const char *start = fstat(descriptor, &info) == 0
                            ? mmap(NULL, (size_t)info.st_size, PROT_READ, MAP_SHARED, descriptor, 0)
                            : MAP_FAILED;
    if (start == MAP_FAILED) return ls_fail(LS_ERR_INPUT, "cannot map it: %s", strerror(errno));
    *bytes = (ls_span){start, start + info.st_size};
    return LS_OK;
}

ls_status ls_read_plain_file(ls_lines *lines, ls_status (*read)(const ls_plain_file *file, ls_keyed *keyed),
                             const ls_read_options *options, ls_reading *reading) {
    copy c = {0};
    ls_status status = ls_lines_are_plain(lines) ? LS_OK : make_copy(lines, &c);
    ls_plain_file file = {.path = c.stream ? c.path : lines->path};
    if (status == LS_OK) status = map(c.stream ? fileno(c.stream) : lines->file.descriptor, &file.bytes);

    ls_keyed keyed = ls_keyed_start(lines->path, ls_span_length(file.bytes), options, reading);
    if (status == LS_OK) status = read(&file, &keyed);

    if (file.bytes.at) munmap((void *)file.bytes.at, ls_span_length(file.bytes));
    if (c.stream) {
        unlink(c.path);
        fclose(c.stream);
    }
    return ls_keyed_finish(&keyed, status);
}
