#include "data/dataset.h"

#include <math.h>
#include <string.h>
#include <sys/stat.h>

#include "data/amend.h"
#include "data/collection/list.h"
#include "data/collection/parts.h"
#include "data/collection/read.h"
#include "data/collection/sift.h"
#include "data/formats.h"
#include "data/store.h"
#include "data/weighing.h"

static ls_status put_in_memory(void *text, const void *bytes, size_t size) {
    ls_text_append(text, bytes, size);
    return ls_text_status(text);
}

static ls_reading *begin_in_memory(ls_dataset *dataset) {
    dataset->reading = (ls_reading){.put = put_in_memory, .sink = &dataset->frames};
    return &dataset->reading;
}

static ls_status end_in_memory(ls_dataset *dataset) {
    ls_reading *reading = &dataset->reading;
    const char *notes = ls_text_string(&reading->notes);
    dataset->contents = (ls_contents){.frames = dataset->frames.bytes,
                                      .offsets = reading->offsets,
                                      .frame_count = reading->frame_count,
                                      .facts = &reading->facts,
                                      .notes = {notes, notes + reading->notes.length}};
    return ls_text_status(&reading->notes);
}

static ls_status list_files(ls_dataset *dataset, const char *path) {
    LS_CHECK(LS_POOL_ALLOC(&dataset->pool, dataset->collection, 1));
    LS_CHECK(ls_collection_list(path, dataset->collection));
    ls_collection_announce(dataset->collection);
    dataset->path = dataset->collection->name;
    return LS_OK;
}

/* Makes what this process writes as private as every file that reading `path` opens. */
static ls_status heed_sources(const char *path) {
    ls_collection sources;
    const ls_status status = ls_collection_of_sources(path, &sources);
    ls_collection_release(&sources);
    return status;
}

static ls_status read_contents(ls_dataset *dataset, const ls_read_options *options) {
    const ls_format_reader read = dataset->collection ? ls_collection_read : ls_read_any_format;
    if (!options->keeps_text)
        LS_CHECK(ls_store_open(read, dataset->path, options, &dataset->mapping, &dataset->contents));
    if (!dataset->mapping.bytes) {
        LS_CHECK(read(dataset->path, options, begin_in_memory(dataset)));
        LS_CHECK(end_in_memory(dataset));
    }

    ls_give_notes(dataset->path, dataset->contents.notes);
    dataset->size = dataset->contents.frame_count;
    return dataset->size ? LS_OK : ls_refuse_no_frames(dataset->path);
}

static ls_status fill(ls_dataset *dataset, const char *path, ls_read_options options) {
    dataset->path = ls_pool_format(&dataset->pool, "%s", path);
    if (!dataset->path) return LS_ERR_MEMORY;
    LS_CHECK(ls_names_collection(path) ? list_files(dataset, path) : heed_sources(path));

    options.collection = dataset->collection;
    options.keeps_text |= options.for_prediction;
    options.keys = ls_settle_keys(&options);
    dataset->keeps_text = options.keeps_text;
    dataset->is_read_as_in_0_1 = options.as_in_0_1;
    dataset->transforms = options.transforms;

    LS_CHECK(read_contents(dataset, &options));

    if (dataset->collection) LS_CHECK(ls_collection_sift(dataset, !options.for_prediction));
    if (options.uses_weights && !options.as_in_0_1 && dataset->contents.facts->weighted.count)
        LS_CHECK(ls_dataset_weigh(dataset));
    return dataset->collection ? ls_collection_find_parts(dataset) : LS_OK;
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

ls_status ls_dataset_make(const char *name, ls_status (*make)(void *context, ls_reading *reading),
                          void *context, ls_dataset **out) {
    *out = NULL;
    ls_dataset *dataset;
    LS_CHECK(LS_ALLOC(dataset, 1));
    dataset->path = ls_pool_format(&dataset->pool, "%s", name);

    ls_status status = dataset->path ? make(context, begin_in_memory(dataset)) : LS_ERR_MEMORY;
    if (status == LS_OK) status = end_in_memory(dataset);
    dataset->size = dataset->contents.frame_count;
    return hand_over(status, dataset, out);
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

static ls_status link_joined(ls_dataset *dataset, const ls_subset *subsets, size_t count) {
    LS_CHECK(LS_POOL_ALLOC(&dataset->pool, dataset->joined, count));
    for (size_t k = 0; k < count; k++) {
        dataset->joined[k] = subsets[k];
        dataset->size += subsets[k].count;
    }

    const char *first = subsets[0].dataset->path, *last = subsets[count - 1].dataset->path;
    dataset->path = count == 2 ? ls_pool_format(&dataset->pool, "%s and %s", first, last)
                               : ls_pool_format(&dataset->pool, "%s and %zu more files", first, count - 1);
    return dataset->path ? LS_OK : LS_ERR_MEMORY;
}

ls_status ls_dataset_join(const ls_subset *subsets, size_t count, ls_dataset **out) {
    *out = NULL;
    if (count < 2) return ls_fail(LS_ERR_ARG, "a join needs two subsets or more");
    ls_dataset *dataset;
    LS_CHECK(LS_ALLOC(dataset, 1));
    return hand_over(link_joined(dataset, subsets, count), dataset, out);
}

void ls_dataset_destroy(ls_dataset *dataset) {
    if (!dataset) return;
    if (dataset->collection) ls_collection_release(dataset->collection);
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
    return dataset->joined ? "" : dataset->contents.facts->keys[label].text;
}

const char *const *ls_dataset_inputs(const ls_dataset *dataset, size_t *count) {
    *count = dataset->collection ? dataset->collection->inputs.count : 1;
    return dataset->collection ? dataset->collection->inputs.at : &dataset->path;
}

size_t ls_dataset_file_count(const ls_dataset *dataset) {
    return dataset->collection ? dataset->collection->files.count : 1;
}

size_t ls_dataset_part_count(const ls_dataset *dataset) {
    return ls_max_size(dataset->parts.count, 1);
}

ls_dataset *ls_dataset_part(const ls_dataset *dataset, size_t index) {
    return dataset->parts.count ? &dataset->parts.at[index] : (ls_dataset *)dataset;
}

ls_status ls_cut_into(ls_piece_kind kind, const ls_subset **sets, size_t *count, ls_pool *pool) {
    size_t total = 0;
    for (const ls_subset *set = *sets; set < *sets + *count; set++)
        total += ls_max_size((kind == LS_PARTS ? set->dataset->parts : set->dataset->slices).count, 1);

    ls_subset *cut, *next;
    LS_CHECK(LS_POOL_ALLOC(pool, cut, total));

    next = cut;
    for (const ls_subset *set = *sets; set < *sets + *count; set++) {
        const ls_pieces pieces = kind == LS_PARTS ? set->dataset->parts : set->dataset->slices;
        if (pieces.count == 0) *next++ = *set;
        for (size_t k = 0; k < pieces.count; k++)
            *next++ = ls_dataset_whole(&pieces.at[k]);
    }
    *sets = cut;
    *count = total;
    return LS_OK;
}

/* Gives a molecule the box that holds its atoms, with `padding` on every side. */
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
    while (dataset->joined) {
        const ls_subset *subset = dataset->joined;
        for (; *index >= subset->count; subset++)
            *index -= subset->count;
        *index = ls_subset_index(subset, *index);
        dataset = subset->dataset;
    }

    if (dataset->whole) {
        *index += dataset->first;
        dataset = dataset->whole;
    }
    *index = ls_dataset_place(dataset, *index);
    return dataset;
}

ls_sample ls_dataset_sample(const ls_dataset *dataset, size_t index) {
    dataset = ls_dataset_origin(dataset, &index);
    const ls_record *record = ls_contents_record(&dataset->contents, index);
    const ls_collection *files = dataset->collection;
    ls_sample sample = ls_contents_sample(&dataset->contents, index);
    sample.path = files ? files->files.at[record->file] : dataset->path;
    sample.number = files ? record->number : index + 1;

    ls_hide_weightless(dataset, record, &sample);
    ls_amend_sample(dataset, &sample);
    transform(&sample, &dataset->transforms);
    return sample;
}

ls_frame_words ls_dataset_name_frame(const ls_dataset *dataset, size_t index) {
    const ls_sample sample = ls_dataset_sample(dataset, index);
    return ls_name_frame(dataset->path, sample.path, sample.number);
}

ls_subset ls_dataset_whole(const ls_dataset *dataset) {
    return (ls_subset){.dataset = dataset, .count = ls_dataset_size(dataset)};
}

ls_sample ls_subset_sample(const ls_subset *subset, size_t index) {
    return ls_dataset_sample(subset->dataset, ls_subset_index(subset, index));
}
