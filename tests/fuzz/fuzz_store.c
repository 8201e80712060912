/* Stores. The input is a list of changes, three bytes each, to a good store. Its checksum is then put right,
 * so that the checks behind the checksum are reached. */
#include <xxhash.h>

#include "data/formats.h"
#include "data/store_format.h"
#include "fuzz.h"

enum { STAMP = 7 };

static ls_span good_store(void) {
    static const char frames[] = "2\nREF_energy=1 config_type=dimer\nH 0 0 0\nO 0 0 1\n"
                                 "1\nREF_energy=2 Lattice=\"2 2 2\" weight=3\nSi 0 0 0 7\n";
    static char *bytes;
    static size_t size;
    if (!bytes) {
        FILE *stream = open_memstream(&bytes, &size);
        const char *path = file_of(frames, strlen(frames));
        require(ls_store_encode(ls_read_any_format, path, &(ls_read_options){0}, STAMP, stream) == LS_OK);
        require(fclose(stream) == 0 && ls_store_decode(bytes, size, STAMP, &(ls_contents){0}));
    }
    return (ls_span){bytes, bytes + size};
}

static void change_and_decode(const uint8_t *changes, size_t count) {
    const ls_span good = good_store();
    const size_t dropped = count % 3 == 1 ? 4 * (size_t)changes[count - 1] : 0; /* from the front */
    const size_t size = ls_span_length(good) - ls_min_size(dropped, ls_span_length(good) - sizeof(uint64_t));
    uint8_t *bytes = malloc(size);
    require(bytes);
    memcpy(bytes, good.end - size, size);
    for (size_t k = 0; k + 3 <= count; k += 3)
        bytes[(changes[k] | (size_t)changes[k + 1] << 8) % size] = changes[k + 2];
    const uint64_t checksum = XXH3_64bits(bytes, size - sizeof checksum);
    memcpy(bytes + size - sizeof checksum, &checksum, sizeof checksum);

    ls_dataset dataset = {.path = "store"};
    if (ls_store_decode((const char *)bytes, size, STAMP, &dataset.contents)) {
        dataset.size = dataset.contents.frame_count;
        if (dataset.size) visit_frames(&dataset);
        for (ls_span notes = dataset.contents.notes; notes.at < notes.end;)
            require(strlen(ls_span_take_until(&notes, '\0').at) > 0);
    }
    free(bytes);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    change_and_decode(bytes, size);
    return 0;
}
