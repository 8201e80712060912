#include "data/records.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/log.h"
#include "data/collection/files.h"

ls_record ls_record_blank(void) {
    return (ls_record){.energy = NAN,
                       .stress = {{NAN, NAN, NAN}, {NAN, NAN, NAN}, {NAN, NAN, NAN}},
                       .weight = 1,
                       .label_weights = {1, 1, 1}};
}

void ls_stress_from(const double *values, size_t count, double divisor, double stress[3][3]) {
    /* In Voigt's order, the component ab with a != b is number 6 - a - b. */
    for (int a = 0; a < 3; a++)
        for (int b = 0; b < 3; b++)
            stress[a][b] =
                (count == 6 ? values[a == b ? a : 6 - a - b] : (values[3 * a + b] + values[3 * b + a]) / 2) /
                divisor;
}

double ls_record_volume(const ls_record *record) {
    ls_frame frame = {0};
    memcpy(frame.cell, record->cell, sizeof frame.cell);
    return ls_frame_volume(&frame);
}

ls_sample ls_record_sample(const ls_record *record) {
    ls_sample sample = {.frame.atom_count = record->atom_count,
                        .energy = record->energy,
                        .has_weight = record->has_weight,
                        .weight = record->weight,
                        .line = record->line};

    for (int k = 0; k < 3; k++)
        sample.frame.periodic[k] = record->periodic[k];
    for (ls_label label = 0; label < LS_LABEL_COUNT; label++)
        sample.has[label] = record->has[label];
    memcpy(sample.frame.cell, record->cell, sizeof record->cell);
    memcpy(sample.stress, record->stress, sizeof record->stress);
    memcpy(sample.label_weights, record->label_weights, sizeof record->label_weights);
    return sample;
}

ls_sample ls_contents_sample(const ls_contents *contents, size_t index) {
    const ls_record *record = ls_contents_record(contents, index);
    ls_sample sample = ls_record_sample(record);
    sample.frame.positions = (const void *)(record + 1);
    sample.forces = sample.frame.positions + 3 * sample.frame.atom_count;
    sample.frame.atomic_numbers = ls_record_numbers(record);
    sample.config_type = (const char *)sample.frame.atomic_numbers + sample.frame.atom_count;
    sample.place = index;
    return sample;
}

ls_status ls_next_frame_reserve(ls_next_frame *frame, size_t atom_count) {
    if (atom_count <= frame->force_capacity) return LS_OK;
    LS_CHECK(LS_RESERVE(frame->atomic_numbers, frame->number_capacity, atom_count));
    LS_CHECK(LS_RESERVE(frame->positions, frame->position_capacity, atom_count));
    return LS_RESERVE(frame->forces, frame->force_capacity, atom_count);
}

void ls_next_frame_release(ls_next_frame *frame) {
    free(frame->atomic_numbers);
    free(frame->positions);
    free(frame->forces);
}

ls_status ls_reading_add(ls_reading *reading, ls_next_frame *frame) {
    if (reading->take) {
        LS_CHECK(reading->take(reading, frame));
        reading->frame_count++;
        return LS_OK;
    }

    static const char padding[sizeof(double)];
    ls_record *record = &frame->record;
    record->type_length = (uint32_t)ls_span_length(frame->config_type);
    const struct {
        const void *bytes;
        size_t size;
    } pieces[] = {
        {record, sizeof *record},
        {frame->positions, record->atom_count * sizeof *frame->positions},
        {frame->forces, record->atom_count * sizeof *frame->forces},
        {frame->atomic_numbers, record->atom_count},
        {frame->config_type.at, record->type_length},
    };

    size_t left = ls_record_bytes(record);
    LS_CHECK(LS_RESERVE(reading->offsets, reading->offset_capacity, reading->frame_count + 1));
    for (size_t k = 0; k < LS_COUNT(pieces); left -= pieces[k++].size)
        if (pieces[k].size) LS_CHECK(reading->put(reading->sink, pieces[k].bytes, pieces[k].size));
    LS_CHECK(reading->put(reading->sink, padding, left));

    reading->offsets[reading->frame_count++] = reading->frame_bytes;
    reading->frame_bytes += ls_record_bytes(record);
    return LS_OK;
}

void ls_count_frame(ls_some_frames *frames, const ls_reading *reading) {
    const size_t number = reading->frame_count + 1;
    frames->count += frames->last != number;
    frames->last = number;
    if (!frames->first) frames->first = number;
}

ls_frame_words ls_name_first(const ls_some_frames *frames, const ls_collection *collection) {
    const bool has_file = collection && frames->file < collection->files.count;
    return ls_name_frame("", has_file ? ls_collection_short_name(collection, frames->file) : "",
                         frames->first);
}

void ls_reading_sum_up(ls_reading *reading, const ls_read_options *options) {
    if (reading->is_in_collection) return;
    const ls_file_facts *facts = &reading->facts;
    const size_t total = reading->frame_count;
    if (facts->converted.count)
        ls_reading_note(reading, LS_LOG_NOTICE,
                        "converting %zu of %zu frames from the units that they state: %s",
                        (size_t)facts->converted.count, total, facts->units.text);
    if (options->for_prediction) return;

    for (ls_label label = 0; label < LS_LABEL_COUNT; label++)
        if (facts->placeholders[label].count)
            ls_reading_note(reading, LS_LOG_NOTICE,
                            "leaving out the %s of %zu of %zu frames, first of %s, which hold a mere "
                            "placeholder such as %s",
                            ls_label_name(label), (size_t)facts->placeholders[label].count, total,
                            ls_name_first(&facts->placeholders[label], options->collection).text,
                            label == LS_STRESS ? "0 or -1e6" : "-1e6");

    if (!facts->free_energies.count) return;
    ls_reading_note(reading, LS_LOG_NOTICE,
                    "%zu of %zu frames have a free energy beside their energy: taking %s",
                    (size_t)facts->free_energies.count, total,
                    options->prefers_free_energy
                        ? "the free energy, which the forces belong to"
                        : "the energy, as nequip does, though the forces belong to the other. A run with no "
                          "config takes that, and so does --keys energy=free_energy");
}

void ls_reading_note(ls_reading *reading, ls_log_level level, const char *format, ...) {
    char message[LS_ERROR_CAPACITY];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);

    ls_text_printf(&reading->notes, "%d%s", (int)level, message);
    ls_text_append(&reading->notes, "", 1);
}

ls_status ls_refuse_no_frames(const char *path) {
    return ls_fail(LS_ERR_INPUT, "%s has no frame that can be used: no step is whole and converged", path);
}

void ls_give_notes(const char *path, ls_span notes) {
    while (notes.at < notes.end) {
        const char *note = ls_span_take_until(&notes, '\0').at;
        ls_log((ls_log_level)(*note - '0'), "%s: %s", path, note + 1);
    }
}

void ls_reading_release(ls_reading *reading) {
    free(reading->offsets);
    ls_text_release(&reading->notes);
    ls_text_release(&reading->text);
}
