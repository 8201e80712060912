#include "data/dataset.h"

#include <string.h>

#include "data/store.h"
#include "data/xyz_read.h"

const char *ls_label_name(ls_label label) {
    static const char *const names[LS_LABEL_COUNT] = {"energy", "forces", "stress"};
    return names[label];
}

ls_status ls_dataset_read(const char *path, const ls_read_options *options, ls_dataset **out) {
    *out = NULL;
    ls_status status = LS_OK;
    ls_dataset *dataset = NULL;
    const size_t path_size = strlen(path) + 1;
    LS_TRY(LS_ALLOC(dataset, 1));
    LS_TRY(LS_ALLOC(dataset->path, path_size));
    memcpy(dataset->path, path, path_size);
    LS_TRY(ls_xyz_read(dataset, options ? options : &(ls_read_options){0}));
    *out = dataset;
    dataset = NULL;
done:
    ls_dataset_destroy(dataset);
    return status;
}

void ls_dataset_destroy(ls_dataset *dataset) {
    if (!dataset) return;
    free(dataset->path);
    free(dataset->records);
    free(dataset->atomic_numbers);
    free(dataset->positions);
    free(dataset->forces);
    ls_text_release(&dataset->text);
    free(dataset);
}

const char *ls_dataset_path(const ls_dataset *dataset) {
    return dataset->path;
}

size_t ls_dataset_size(const ls_dataset *dataset) {
    return dataset->frame_count;
}

ls_sample ls_dataset_sample(const ls_dataset *dataset, size_t index) {
    const ls_record *record = &dataset->records[index];
    ls_sample sample = {
        .frame = {.atom_count = record->atom_count,
                  .atomic_numbers = dataset->atomic_numbers + record->first_atom,
                  .positions = dataset->positions + 3 * record->first_atom},
        .energy = record->energy,
        .forces = dataset->forces + 3 * record->first_atom,
        .path = dataset->path,
        .number = index + 1,
        .line = record->line,
    };
    memcpy(sample.frame.cell, record->cell, sizeof record->cell);
    memcpy(sample.frame.periodic, record->periodic, sizeof record->periodic);
    memcpy(sample.has, record->has, sizeof record->has);
    memcpy(sample.stress, record->stress, sizeof record->stress);
    return sample;
}

ls_subset ls_dataset_whole(const ls_dataset *dataset) {
    return (ls_subset){.dataset = dataset, .count = dataset->frame_count};
}

ls_sample ls_subset_sample(const ls_subset *subset, size_t index) {
    return ls_dataset_sample(subset->dataset, subset->indices ? subset->indices[index] : index);
}

ls_status ls_sample_blame(const ls_sample *sample, size_t line_in_frame, ls_status status) {
    return ls_fail_within(status, "%s: frame %zu, line %zu", sample->path, sample->number,
                          sample->line + line_in_frame);
}
