#include "data/dataset.h"

#include <math.h>
#include <string.h>
#include <sys/stat.h>

#include "base/log.h"
#include "data/amend.h"
#include "data/formats.h"
#include "data/store.h"
#include "data/weighing.h"

static ls_status put_in_memory(void *text, const void *bytes, size_t size) {
    ls_text_append(text, bytes, size);
    return ls_text_status(text);
}

static ls_status read_into_memory(ls_dataset *dataset, ls_format_reader read,
                                  const ls_read_options *options) {
    ls_reading *reading = &dataset->reading;
    *reading = (ls_reading){.put = put_in_memory, .sink = &dataset->frames};
    LS_CHECK(read(dataset->path, options, reading));
    const char *notes = ls_text_string(&reading->notes);
    dataset->contents = (ls_contents){.frames = dataset->frames.bytes,
                                      .offsets = reading->offsets,
                                      .frame_count = reading->frame_count,
                                      .facts = &reading->facts,
                                      .notes = {notes, notes + reading->notes.length}};
    return ls_text_status(&reading->notes);
}

/* Naming the stress or the virial, or a transform of one, leaves the other unread. */
static ls_label_keys settle_keys(const ls_read_options *options) {
    ls_label_keys keys = options->keys;
    const bool names_virial = keys.virial && *keys.virial;
    if (options->transforms.stress_from_virial || (names_virial && !keys.stress))
        keys.stress = "";
    else if (!keys.virial && (keys.stress || options->transforms.flip_stress))
        keys.virial = "";
    return keys;
}

static ls_status fill(ls_dataset *dataset, const char *path, ls_read_options options) {
    dataset->path = ls_pool_format(&dataset->pool, "%s", path);
    if (!dataset->path) return LS_ERR_MEMORY;
    options.keeps_text |= options.for_prediction;
    dataset->keeps_text = options.keeps_text;
    dataset->is_read_as_in_0_1 = options.as_in_0_1;
    dataset->transforms = options.transforms;
    options.keys = settle_keys(&options);
    const ls_format_reader read = ls_read_any_format;
    if (!options.keeps_text)
        LS_CHECK(ls_store_open(read, path, &options, &dataset->mapping, &dataset->contents));
    if (!dataset->mapping.bytes) LS_CHECK(read_into_memory(dataset, read, &options));
    for (ls_span notes = dataset->contents.notes; notes.at < notes.end;) {
        const char *note = ls_span_take_until(&notes, '\0').at;
        ls_log((ls_log_level)(*note - '0'), "%s: %s", path, note + 1);
    }

    dataset->size = dataset->contents.frame_count;
    const bool is_weighted =
        options.uses_weights && !options.as_in_0_1 && dataset->contents.facts->weighted.count;
    return is_weighted ? ls_dataset_weigh(dataset) : LS_OK;
}

static ls_status hand_over(ls_status status, ls_dataset *dataset, ls_dataset **out) {
    if (status == LS_OK)
        *out = dataset;
    else
        ls_dataset_destroy(dataset);
    return status;
}

ls_status ls_dataset_read(const char *path, const ls_read_options *options, ls_dataset **out) {
    *out = NULL;
    ls_dataset *dataset;
    LS_CHECK(LS_ALLOC(dataset, 1));
    return hand_over(fill(dataset, path, options ? *options : (ls_read_options){0}), dataset, out);
}

ls_status ls_dataset_check_readers(const char *path, size_t ranks) {
    struct stat info;
    /* Reading reports what is missing or a folder. */
    if (ranks == 1 || stat(path, &info) != 0 || S_ISREG(info.st_mode) || S_ISDIR(info.st_mode)) return LS_OK;
    return ls_fail(
        LS_ERR_INPUT,
        "%s is not a regular file, so %zu ranks cannot each read it: save it to a file, or use one rank",
        path, ranks);
}

static ls_status link_parts(ls_dataset *dataset, const ls_subset *parts, size_t count) {
    LS_CHECK(LS_POOL_ALLOC(&dataset->pool, dataset->parts, count));
    for (size_t k = 0; k < count; k++) {
        dataset->parts[k] = parts[k];
        dataset->size += parts[k].count;
    }
    const char *first = parts[0].dataset->path, *last = parts[count - 1].dataset->path;
    dataset->path = count == 2 ? ls_pool_format(&dataset->pool, "%s and %s", first, last)
                               : ls_pool_format(&dataset->pool, "%s and %zu more files", first, count - 1);
    return dataset->path ? LS_OK : LS_ERR_MEMORY;
}

ls_status ls_dataset_join(const ls_subset *parts, size_t count, ls_dataset **out) {
    *out = NULL;
    if (count < 2) return ls_fail(LS_ERR_ARG, "a join needs two parts or more");
    ls_dataset *dataset;
    LS_CHECK(LS_ALLOC(dataset, 1));
    return hand_over(link_parts(dataset, parts, count), dataset, out);
}

void ls_dataset_destroy(ls_dataset *dataset) {
    if (!dataset) return;
    ls_store_close(&dataset->mapping);
    ls_reading_release(&dataset->reading);
    ls_text_release(&dataset->frames);
    ls_pool_release(&dataset->pool);
    free(dataset);
}

const char *ls_dataset_path(const ls_dataset *dataset) {
    return dataset->path;
}

size_t ls_dataset_size(const ls_dataset *dataset) {
    return dataset->size;
}

const char *ls_dataset_key(const ls_dataset *dataset, ls_label label) {
    return dataset->parts ? "" : dataset->contents.facts->keys[label].text;
}

static void put_in_box(ls_frame *frame, double padding) {
    memset(frame->cell, 0, sizeof frame->cell);
    for (size_t c = 0; c < 3; c++) {
        double low = INFINITY, high = -INFINITY;
        for (size_t atom = 0; atom < frame->atom_count; atom++) {
            low = fmin(low, frame->positions[3 * atom + c]);
            high = fmax(high, frame->positions[3 * atom + c]);
        }
        frame->cell[c][c] = high - low + 2 * padding;
    }
}

static void transform(ls_sample *sample, const ls_transforms *transforms) {
    ls_frame *frame = &sample->frame;
    for (int k = 0; k < 9 && transforms->flip_stress; k++)
        sample->stress[k / 3][k % 3] = -sample->stress[k / 3][k % 3];
    sample->has[LS_STRESS] |= transforms->nan_stress;
    if (transforms->box && !frame->periodic[0] && !frame->periodic[1] && !frame->periodic[2] &&
        (transforms->box_replaces_cell || ls_frame_volume(frame) == 0))
        put_in_box(frame, transforms->box_padding);
}

const ls_dataset *ls_dataset_origin(const ls_dataset *dataset, size_t *index) {
    while (dataset->parts) {
        const ls_subset *part = dataset->parts;
        for (; *index >= part->count; part++)
            *index -= part->count;
        *index = part->indices ? part->indices[*index] : *index;
        dataset = part->dataset;
    }
    *index = ls_dataset_place(dataset, *index);
    return dataset;
}

ls_sample ls_dataset_sample(const ls_dataset *dataset, size_t index) {
    dataset = ls_dataset_origin(dataset, &index);
    const ls_record *record = ls_contents_record(&dataset->contents, index);
    const size_t atoms = record->atom_count;
    const double *positions = (const void *)(record + 1), *forces = positions + 3 * atoms;
    const uint8_t *numbers = ls_record_numbers(record);
    ls_sample sample = {
        .frame = {.atom_count = atoms, .atomic_numbers = numbers, .positions = positions},
        .energy = record->energy,
        .forces = forces,
        .config_type = (const char *)numbers + atoms,
        .has_weight = record->has_weight,
        .weight = record->weight,
        .path = dataset->path,
        .number = index + 1,
        .line = record->line,
    };
    for (int k = 0; k < 3; k++)
        sample.frame.periodic[k] = record->periodic[k];
    for (ls_label label = 0; label < LS_LABEL_COUNT; label++)
        sample.has[label] = record->has[label];
    memcpy(sample.frame.cell, record->cell, sizeof record->cell);
    memcpy(sample.stress, record->stress, sizeof record->stress);
    memcpy(sample.label_weights, record->label_weights, sizeof record->label_weights);
    ls_hide_weightless(dataset, record, &sample);
    ls_amend_sample(dataset, &sample);
    transform(&sample, &dataset->transforms);
    return sample;
}

ls_subset ls_dataset_whole(const ls_dataset *dataset) {
    return (ls_subset){.dataset = dataset, .count = ls_dataset_size(dataset)};
}

ls_sample ls_subset_sample(const ls_subset *subset, size_t index) {
    return ls_dataset_sample(subset->dataset, subset->indices ? subset->indices[index] : index);
}
