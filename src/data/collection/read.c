#include "data/collection/read.h"

#include <stdio.h>

#include "data/collection/files.h"
#include "data/dft/steps.h"
#include "data/formats.h"
#include "data/guess.h"
#include "data/meter.h"

enum { MOST_KINDS_OF_NOTE = 12, MOST_NAMED_FAILURES = 5 };

#define NOT_LABELS "which are not labels unless --keys energy=energy says so"

/* Notes that differ only in their numbers. */
typedef struct {
    const char *first;
    size_t file, count;
} note_kind;

typedef struct {
    const ls_collection *collection;
    ls_reading *whole;
    bool keeps_text, wants_labels, has_predictions;
    ls_status whole_status;   /* a failure that is no file's fault */
    size_t file, predictions; /* the file in hand, and its frames that were passed over as such */
    ls_pool pool;
    note_kind notes[MOST_KINDS_OF_NOTE];
    size_t note_count, untold_notes;
    size_t failures;
    ls_text failure; /* the first in full, and the names of some more */
} reader;

/* Passes a file's frame on to the whole reading. Predictions are passed over, since a model's own output
 * often lies beside its data. A format with no text gets empty lines, so that no frame takes another's
 * text for its own. */
static ls_status hand_on(ls_reading *single, ls_next_frame *frame) {
    reader *r = single->sink;
    if (r->wants_labels && single->facts.predictions.count > r->predictions) {
        r->predictions++;
        ls_text_clear(&single->text);
        return LS_OK;
    }

    ls_reading *whole = r->whole;
    ls_record *record = &frame->record;
    record->file = (uint32_t)r->file;
    record->number = (uint32_t)single->frame_count + 1;
    record->text_at = whole->text.length;
    ls_text_append(&whole->text, ls_text_string(&single->text), single->text.length);
    for (size_t line = 0; r->keeps_text && single->text.length == 0 && line <= record->atom_count; line++)
        ls_text_append(&whole->text, "\n", 1);
    ls_text_clear(&single->text);

    for (ls_label label = 0; label < LS_LABEL_COUNT; label++)
        if (!*whole->facts.keys[label].text) whole->facts.keys[label] = single->facts.keys[label];
    r->whole_status = ls_text_status(&whole->text);
    if (r->whole_status == LS_OK) r->whole_status = ls_reading_add(whole, frame);
    return r->whole_status;
}

/* Adding up the files' facts */

static void add_names(ls_name_list *all, const ls_name_list *more) {
    if (strcmp(all->text, more->text) == 0) return;
    for (ls_span rest = ls_span_of(more->text); rest.at < rest.end;)
        ls_list_name(all, ls_span_trim(ls_span_take_until(&rest, ',')));
}

static void add_frames(const reader *r, ls_some_frames *all, ls_some_frames more) {
    if (!all->count) *all = (ls_some_frames){.first = more.first, .file = r->file};
    all->count += more.count;
}

static void keep_first_doubt(const reader *r, ls_name_list *all, const ls_name_list *more) {
    if (*all->text || !*more->text) return;
    snprintf(all->text, sizeof all->text, "%.190s (in %.200s)", more->text,
             ls_collection_short_name(r->collection, r->file));
}

static void add_facts(const reader *r, const ls_file_facts *more) {
    ls_file_facts *all = &r->whole->facts;
    for (ls_label label = 0; label < LS_LABEL_COUNT; label++) {
        /* Vetting looks for guessed keys and for free energies, so such a key replaces an earlier one. */
        if (!*all->keys[label].text || more->is_guessed[label] ||
            strcasestr(more->keys[label].text, "free_energy"))
            all->keys[label] = more->keys[label];
        all->is_guessed[label] |= more->is_guessed[label];
        keep_first_doubt(r, &all->rivals[label], &more->rivals[label]);
        add_frames(r, &all->placeholders[label], more->placeholders[label]);
    }

    keep_first_doubt(r, &all->other_energies, &more->other_energies);
    add_names(&all->names, &more->names);
    add_names(&all->units, &more->units);
    add_frames(r, &all->converted, more->converted);
    add_frames(r, &all->predictions, more->predictions);
    add_frames(r, &all->free_energies, more->free_energies);
    add_frames(r, &all->weighted, more->weighted);
    all->converts_energy |= more->converts_energy;
    for (size_t fault = 0; fault < LS_STEP_FAULT_COUNT; fault++)
        all->steps_left_out[fault] += more->steps_left_out[fault];
}

/* Merging the files' notes */

static ls_status add_note(reader *r, const char *note) {
    note_kind *kind = r->notes;
    while (kind < r->notes + r->note_count && !ls_differ_only_in_numbers(kind->first, note))
        kind++;
    if (kind == r->notes + MOST_KINDS_OF_NOTE) {
        r->untold_notes++;
        return LS_OK;
    }

    if (kind == r->notes + r->note_count)
        r->notes[r->note_count++] = (note_kind){ls_pool_format(&r->pool, "%s", note), .file = r->file};
    kind->count++;
    return kind->first ? LS_OK : LS_ERR_MEMORY;
}

static void give_notes(const reader *r) {
    for (const note_kind *kind = r->notes; kind < r->notes + r->note_count; kind++) {
        const ls_log_level level = (ls_log_level)(*kind->first - '0');
        const char *name = ls_collection_short_name(r->collection, kind->file);
        if (kind->count == 1)
            ls_reading_note(r->whole, level, "in %s: %s", name, kind->first + 1);
        else
            ls_reading_note(r->whole, level, "in %s, and likewise in %zu more: %s", name, kind->count - 1,
                            kind->first + 1);
    }
    if (r->untold_notes)
        ls_reading_note(r->whole, LS_LOG_WARNING,
                        "there are %zu more notes on single files, which `lockstep inspect FILE` shows",
                        r->untold_notes);
}

/* Reading the files */

static void note_failure(reader *r, const char *path) {
    if (r->failures == 0) ls_text_printf(&r->failure, "%s", ls_last_error());
    if (r->failures > 0 && r->failures <= MOST_NAMED_FAILURES)
        ls_text_printf(&r->failure, "%s%s", r->failures == 1 ? ". These cannot be read either: " : ", ",
                       path);
    r->failures++;
}

/* A damaged file is only noted, so that the others are tried and one message can name them all. */
static ls_status read_file(reader *r, const ls_read_options *options) {
    const char *path = r->collection->files.at[r->file];
    ls_reading single = {.take = hand_on, .sink = r, .is_in_collection = true};
    r->predictions = 0;
    ls_status status = ls_read_any_format(path, options, &single);
    if (status == LS_ERR_INPUT && r->whole_status == LS_OK) {
        note_failure(r, path);
        status = LS_OK;
    }

    if (r->predictions) {
        ls_reading_note(&single, LS_LOG_NOTICE, "passing over a model's predictions, " NOT_LABELS);
        single.facts.predictions = (ls_some_frames){0};
        r->has_predictions = true;
    }
    if (!r->predictions || r->predictions < single.frame_count) add_facts(r, &single.facts);

    const char *notes = ls_text_string(&single.notes);
    for (ls_span rest = {notes, notes + single.notes.length}; rest.at < rest.end && status == LS_OK;)
        status = add_note(r, ls_span_take_until(&rest, '\0').at);
    ls_reading_release(&single);
    return status;
}

/* A key that the user has named need not be in every file, but it must be in one. */
static ls_status check_named_keys(const reader *r, const ls_read_options *options) {
    const ls_file_facts *facts = &r->whole->facts;
    for (ls_key_kind key = 0; key < LS_LABEL_KEY_COUNT && !options->keys_may_be_absent; key++) {
        const char *named = options->keys.of[key];
        if (named && *named && !*facts->keys[ls_label_of(key)].text)
            return ls_fail(LS_ERR_INPUT, "%s: no frame has %s, named for the %s; the files have %s",
                           r->collection->name, named, ls_key_names[key], facts->names.text);
    }
    return LS_OK;
}

static ls_status read_files(reader *r, const ls_read_options *options) {
    const ls_collection *collection = r->collection;
    ls_read_options of_file = *options;
    of_file.keys_may_be_absent = true;
    of_file.collection = NULL;

    for (; r->file < collection->files.count; r->file++) {
        ls_meter_enclose(
            &(ls_meter){"reading", collection->name, r->file, collection->files.count, .unit = "files"});
        LS_CHECK(ls_meter_report((ls_meter){0}));
        LS_CHECK(read_file(r, &of_file));
    }

    if (r->failures > MOST_NAMED_FAILURES + 1)
        ls_text_printf(&r->failure, " and %zu more", r->failures - MOST_NAMED_FAILURES - 1);
    if (r->failures) return ls_fail(LS_ERR_INPUT, "%s", ls_text_string(&r->failure));
    if (r->has_predictions && r->whole->frame_count == 0)
        return ls_fail(LS_ERR_INPUT, "%s has only a model's predictions, " NOT_LABELS, collection->name);

    LS_CHECK(check_named_keys(r, options));
    give_notes(r);
    ls_note_steps_left_out(r->whole);
    ls_reading_sum_up(r->whole, options);
    return LS_OK;
}

ls_status ls_collection_read(const char *path, const ls_read_options *options, ls_reading *reading) {
    (void)path;
    reader r = {.collection = options->collection,
                .whole = reading,
                .keeps_text = options->keeps_text,
                .wants_labels = !options->for_prediction};
    const ls_status status = read_files(&r, options);
    ls_meter_enclose(NULL);
    ls_text_release(&r.failure);
    ls_pool_release(&r.pool);
    return status;
}
