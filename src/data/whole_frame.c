#include "data/whole_frame.h"

#include "data/records.h"

ls_whole_frame ls_dataset_whole_frame(const ls_dataset *dataset, size_t index) {
    ls_whole_frame frame = {.sample = ls_dataset_sample(dataset, index)};
    dataset = ls_dataset_origin(dataset, &index);

    const ls_record *record = ls_contents_record(&dataset->contents, index);
    const char *text = ls_text_string(&dataset->reading.text);
    frame.text = (ls_span){text + record->text_at, text + dataset->reading.text.length};
    frame.is_converted = record->is_converted;
    memcpy(frame.keys, dataset->contents.facts->keys, sizeof frame.keys);
    return frame;
}

/* Copies the bytes to *room, and moves *room past them. */
static const void *place(char **room, const void *bytes, size_t size) {
    char *copy = *room;
    if (size) memcpy(copy, bytes, size);
    *room += size;
    return copy;
}

ls_status ls_whole_frame_copy(const ls_whole_frame *frame, ls_pool *pool, ls_whole_frame *copy) {
    const ls_sample *from = &frame->sample;
    const size_t atoms = from->frame.atom_count, vectors = 3 * atoms * sizeof(double),
                 text = ls_span_length(frame->text), type = strlen(from->config_type) + 1,
                 path = strlen(from->path) + 1;
    char *room;
    LS_CHECK(LS_POOL_ALLOC(pool, room, 2 * vectors + atoms + text + type + path));

    *copy = *frame;
    copy->sample.frame.positions = place(&room, from->frame.positions, vectors);
    copy->sample.forces = place(&room, from->forces, vectors);
    copy->sample.frame.atomic_numbers = place(&room, from->frame.atomic_numbers, atoms);
    copy->sample.config_type = place(&room, from->config_type, type);
    copy->sample.path = place(&room, from->path, path);
    copy->text.at = place(&room, frame->text.at, text);
    copy->text.end = room;
    return LS_OK;
}
