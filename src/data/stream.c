#include "data/stream.h"

#include "data/collection/list.h"
#include "data/collection/read.h"
#include "data/formats.h"

typedef struct {
    const char *path;
    ls_collection collection; /* empty for one file */
    ls_frame_visitor visit;
    void *context;
    ls_text config_type;
    ls_text failure; /* the visitor's, before a reader blames the frame that it has reached */
} stream;

static ls_status take_frame(ls_reading *reading, ls_next_frame *next) {
    stream *s = reading->sink;
    const ls_record *record = &next->record;
    const ls_paths *files = &s->collection.files;
    ls_text_clear(&s->config_type);
    if (next->config_type.at)
        ls_text_append(&s->config_type, next->config_type.at, ls_span_length(next->config_type));
    LS_CHECK(ls_text_status(&s->config_type));

    const char *text = ls_text_string(&reading->text);
    ls_whole_frame frame = {
        ls_record_sample(record), {text, text + reading->text.length}, .is_converted = record->is_converted};
    memcpy(frame.keys, reading->facts.keys, sizeof frame.keys);
    frame.sample.frame.atomic_numbers = next->atomic_numbers;
    frame.sample.frame.positions = *next->positions;
    frame.sample.forces = *next->forces;
    frame.sample.config_type = ls_text_string(&s->config_type);
    frame.sample.path = files->count ? files->at[record->file] : s->path;
    frame.sample.number = files->count ? record->number : reading->frame_count + 1;

    const ls_status status = s->visit(s->context, &frame);
    if (status != LS_OK) ls_text_printf(&s->failure, "%s", ls_last_error());
    ls_text_clear(&reading->text);
    return status;
}

static ls_status read_all(stream *s, ls_read_options options, ls_reading *reading) {
    options.for_prediction = options.keeps_text = true;
    options.keys = ls_settle_keys(&options);
    if (ls_names_collection(s->path)) {
        LS_CHECK(ls_collection_list(s->path, &s->collection));
        ls_collection_announce(&s->collection);
        options.collection = &s->collection;
        s->path = s->collection.name;
    } else {
        LS_CHECK(ls_collection_of_sources(s->path, &s->collection));
    }

    const ls_status status =
        (options.collection ? ls_collection_read : ls_read_any_format)(s->path, &options, reading);
    if (s->failure.length) return ls_fail(status, "%s", s->failure.bytes);
    LS_CHECK(status);
    const char *notes = ls_text_string(&reading->notes);
    ls_give_notes(s->path, (ls_span){notes, notes + reading->notes.length});
    return reading->frame_count ? LS_OK : ls_refuse_no_frames(s->path);
}

ls_status ls_stream_frames(const char *path, const ls_read_options *options, ls_frame_visitor visit,
                           void *context) {
    stream s = {.path = path, .visit = visit, .context = context};
    ls_reading reading = {.take = take_frame, .sink = &s};
    const ls_status status = read_all(&s, *options, &reading);
    ls_reading_release(&reading);
    ls_collection_release(&s.collection);
    ls_text_release(&s.config_type);
    ls_text_release(&s.failure);
    return status;
}
