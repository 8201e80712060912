#include "data/store_format.h"

#include <errno.h>
#include <xxhash.h>

#include "atoms/elements.h"
#include "atoms/neighbours.h"

typedef struct {
    FILE *stream;
    XXH3_state_t *hash;
} encoder;

static ls_status put(void *sink, const void *bytes, size_t size) {
    const encoder *e = sink;
    XXH3_64bits_update(e->hash, bytes, size);
    return fwrite(bytes, 1, size, e->stream) == size ? LS_OK : ls_fail(LS_ERR_IO, "%s", strerror(errno));
}

static ls_status put_ending(encoder *e, ls_reading *reading, uint64_t stamp) {
    static const char padding[sizeof(uint64_t)];
    const size_t note_bytes = reading->notes.length;
    ls_store_trailer trailer = {.frame_bytes = reading->frame_bytes,
                                .frame_count = reading->frame_count,
                                .note_bytes = note_bytes,
                                .stamp = stamp};
    memcpy(&trailer.facts, &reading->facts, sizeof trailer.facts);

    LS_CHECK(ls_text_status(&reading->notes));
    if (reading->frame_count)
        LS_CHECK(put(e, reading->offsets, reading->frame_count * sizeof *reading->offsets));
    LS_CHECK(put(e, ls_text_string(&reading->notes), note_bytes));
    LS_CHECK(put(e, padding, ls_round_up(note_bytes, sizeof padding) - note_bytes));

    LS_CHECK(put(e, &trailer, offsetof(ls_store_trailer, checksum)));
    trailer.checksum = XXH3_64bits_digest(e->hash);
    return put(e, &trailer.checksum, sizeof trailer.checksum);
}

ls_status ls_store_encode(ls_format_reader read, const char *path, const ls_read_options *options,
                          uint64_t stamp, FILE *stream) {
    encoder e = {stream, XXH3_createState()};
    if (!e.hash) return ls_fail(LS_ERR_MEMORY, "out of memory");
    XXH3_64bits_reset(e.hash);
    ls_reading reading = {.put = put, .sink = &e};
    ls_status status = read(path, options, &reading);
    if (status == LS_OK) status = put_ending(&e, &reading, stamp);
    ls_reading_release(&reading);
    XXH3_freeState(e.hash);
    return status;
}

/* What is used as an index or a string has to be in range, whatever the checksum says. */
static bool frame_is_sound(const ls_record *record, size_t room) {
    if (room < sizeof *record || ls_record_bytes(record) > room) return false;

    const size_t atoms = record->atom_count;
    const uint8_t *numbers = ls_record_numbers(record);
    uint8_t largest = 0;
    for (size_t atom = 0; atom < atoms; atom++)
        largest = numbers[atom] > largest ? numbers[atom] : largest;
    return atoms >= 1 && atoms <= LS_MAX_ATOMS && largest < LS_ELEMENT_COUNT &&
           numbers[atoms + record->type_length] == '\0';
}

static bool frames_are_sound(const ls_contents *contents, size_t frame_bytes) {
    size_t offset = 0;
    for (size_t index = 0; index < contents->frame_count; index++) {
        if (contents->offsets[index] != offset) return false;
        const ls_record *record = ls_contents_record(contents, index);
        if (!frame_is_sound(record, frame_bytes - offset)) return false;
        offset += ls_record_bytes(record);
    }
    return offset == frame_bytes;
}

#define IS_ENDED(string) (memchr((string).text, '\0', sizeof(string).text) != NULL)

static bool texts_are_sound(const ls_contents *contents) {
    const ls_file_facts *facts = contents->facts;
    if (!IS_ENDED(facts->names) || !IS_ENDED(facts->units) || !IS_ENDED(facts->other_energies)) return false;
    for (ls_label label = 0; label < LS_LABEL_COUNT; label++)
        if (!IS_ENDED(facts->keys[label]) || !IS_ENDED(facts->rivals[label])) return false;
    for (ls_span notes = contents->notes; notes.at < notes.end; ls_span_take_until(&notes, '\0'))
        if (*notes.at < '0' || *notes.at > '0' + LS_LOG_WARNING || notes.end[-1] != '\0') return false;
    return true;
}

bool ls_store_decode(const char *bytes, size_t size, uint64_t stamp, ls_contents *contents) {
    const size_t word = sizeof(uint64_t);
    if (size < sizeof(ls_store_trailer) || size % word != 0) return false;
    const size_t body = size - sizeof(ls_store_trailer);
    const ls_store_trailer *trailer = (const void *)(bytes + body);
    if (trailer->stamp != stamp || trailer->frame_bytes > body || trailer->frame_count > body ||
        trailer->note_bytes > body)
        return false;

    const size_t notes_at = trailer->frame_bytes + trailer->frame_count * word;
    if (notes_at + ls_round_up(trailer->note_bytes, word) != body) return false;
    if (XXH3_64bits(bytes, size - word) != trailer->checksum) return false;

    *contents = (ls_contents){.frames = bytes,
                              .offsets = (const void *)(bytes + trailer->frame_bytes),
                              .frame_count = trailer->frame_count,
                              .facts = &trailer->facts,
                              .notes = {bytes + notes_at, bytes + notes_at + trailer->note_bytes}};
    return frames_are_sound(contents, trailer->frame_bytes) && texts_are_sound(contents);
}
