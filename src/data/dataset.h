/* The frames and labels of a file, or of a collection of files. docs/data.md describes the formats, keys and
 * limits. */
#ifndef LS_DATA_DATASET_H
#define LS_DATA_DATASET_H

#include "base/memory.h"
#include "data/sample.h"

typedef struct ls_dataset ls_dataset;

/* Reads a file of any format, or a folder or glob of them, with at least one frame. A large one is shared
 * with the other processes of the node, through a store. `options` may be NULL. Anything wrong with the file
 * is LS_ERR_INPUT. Absent and NaN labels are for the caller to judge. */
ls_status ls_dataset_read(const char *path, const ls_read_options *options, ls_dataset **out);
void ls_dataset_destroy(ls_dataset *dataset);

/* A data set of the frames that `make` gives to ls_reading_add(), which may be none. Messages call it `name`.
 */
struct ls_reading;
ls_status ls_dataset_make(const char *name, ls_status (*make)(void *context, struct ls_reading *reading),
                          void *context, ls_dataset **out);

/* LS_ERR_INPUT for a pipe or device that several ranks are to read, as each would get only a part of it. */
ls_status ls_dataset_check_readers(const char *path, size_t ranks);

const char *ls_dataset_path(const ls_dataset *dataset);
size_t ls_dataset_size(const ls_dataset *dataset);
ls_sample ls_dataset_sample(const ls_dataset *dataset, size_t index);

/* For a message about the data set: the frame's number, and its file if that is another. */
ls_frame_words ls_dataset_name_frame(const ls_dataset *dataset, size_t index);

/* These give the number of data files, and the paths of all files that reading those opens. Neither
 * accepts a join. */
size_t ls_dataset_file_count(const ls_dataset *dataset);
const char *const *ls_dataset_inputs(const ls_dataset *dataset, size_t *count);

/* The parts that labels are judged in: see collection/parts.h. A file is its own only part. */
size_t ls_dataset_part_count(const ls_dataset *dataset);
ls_dataset *ls_dataset_part(const ls_dataset *dataset, size_t index);

/* The key that a label was first taken from, or "" if there is none, or in a join. */
const char *ls_dataset_key(const ls_dataset *dataset, ls_label label);

/* Some frames of a data set, in some order. A view: it owns nothing. */
typedef struct ls_subset {
    const ls_dataset *dataset;
    const size_t *indices; /* [count], or NULL for the first `count` in file order */
    size_t count;
} ls_subset;

/* Where one of its frames stands in the data set. */
static inline size_t ls_subset_index(const ls_subset *subset, size_t index) {
    return subset->indices ? subset->indices[index] : index;
}

ls_subset ls_dataset_whole(const ls_dataset *dataset);
ls_sample ls_subset_sample(const ls_subset *subset, size_t index);

/* Replaces each of sets[count], which are whole data sets, by its parts, or each part by its slices. The
 * new list lives in the pool. */
typedef enum { LS_PARTS, LS_SLICES } ls_piece_kind;
ls_status ls_cut_into(ls_piece_kind kind, const ls_subset **sets, size_t *count, ls_pool *pool);

/* A data set of the frames of two subsets or more, one after another. It copies none: their data sets and
 * indices must outlive it. Samples keep the path and number that they have in their own file. */
ls_status ls_dataset_join(const ls_subset *subsets, size_t count, ls_dataset **out);

/* The data set that a frame of a join or a part was read into, which is otherwise this one. *index
 * becomes the frame's place in that one's contents. */
const ls_dataset *ls_dataset_origin(const ls_dataset *dataset, size_t *index);

#endif
