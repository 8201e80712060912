/* A file's frames and labels. docs/data.md describes the formats, keys and limits. */
#ifndef LS_DATA_DATASET_H
#define LS_DATA_DATASET_H

#include "atoms/frame.h"
#include "base/status.h"
#include "data/keys.h"

typedef enum { LS_ENERGY, LS_FORCES, LS_STRESS, LS_LABEL_COUNT } ls_label;

/* "energy", "forces" or "stress". */
const char *ls_label_name(ls_label label);

/* A frame with its labels, whose arrays belong to the data set. A label that is absent reads as NaN. */
typedef struct {
    ls_frame frame;
    bool has[LS_LABEL_COUNT];
    double energy;
    const double *forces; /* [atoms, 3] */
    double stress[3][3];  /* symmetric, tension positive; a virial has been converted */

    const char *config_type; /* "" if the frame has none */
    bool has_weight;
    double weight; /* as written, for the caller to judge: NaN if it is no number, and 1 if there is none */

    const char *path;
    size_t number, line; /* both from 1; the line is that of the atom count, or 0 in a file with no lines */
} ls_sample;

/* nequip's transforms of labels and cells. Zeroed, they do nothing. */
typedef struct {
    bool stress_from_virial; /* and never from a stress key */
    bool flip_stress;        /* which then comes from a virial only where that is asked for */
    bool nan_stress;         /* a frame with no stress counts as having one of NaN */
    bool box; /* a frame with no periodic axis and no cell volume gets a cell around its atoms */
    bool box_replaces_cell; /* even if it has a volume */
    double box_padding;     /* on every side */
} ls_transforms;

/* Zeroed, these are the defaults. */
typedef struct {
    ls_label_keys keys;
    ls_transforms transforms;
    double npz_label_factor; /* if not 0, the energies and forces of an npz file are multiplied by it */
    bool keys_may_be_absent; /* a named key that no frame has gets a warning, and not a refusal */
    bool keeps_text;         /* which ls_xyz_format_prediction() needs; the file is then held in memory */
    bool for_prediction;     /* keeps the text, and takes unclear or malformed labels for absent */
} ls_read_options;

bool ls_read_options_equal(const ls_read_options *a, const ls_read_options *b);

typedef struct ls_dataset ls_dataset;

/* Reads npz, or extended XYZ, plain or compressed, with at least one frame. A large file is shared with the
 * other processes of the node, through a store. `options` may be NULL.
 * Anything wrong with the file is LS_ERR_INPUT. Absent and NaN labels are for the caller to judge. */
ls_status ls_dataset_read(const char *path, const ls_read_options *options, ls_dataset **out);
void ls_dataset_destroy(ls_dataset *dataset);

/* LS_ERR_INPUT for a pipe or device that several ranks are to read, as each would get only a part of it. */
ls_status ls_dataset_check_readers(const char *path, size_t ranks);

const char *ls_dataset_path(const ls_dataset *dataset);
size_t ls_dataset_size(const ls_dataset *dataset);
ls_sample ls_dataset_sample(const ls_dataset *dataset, size_t index);

/* The key that a label was first taken from, or "" if there is none, or in a join. */
const char *ls_dataset_key(const ls_dataset *dataset, ls_label label);

/* Some frames of a data set, in some order. A view: it owns nothing. */
typedef struct {
    const ls_dataset *dataset;
    const size_t *indices; /* [count], or NULL for the first `count` in file order */
    size_t count;
} ls_subset;

ls_subset ls_dataset_whole(const ls_dataset *dataset);
ls_sample ls_subset_sample(const ls_subset *subset, size_t index);

/* A data set of the frames of two parts or more, one after another. It copies none: the parts' data sets and
 * indices must outlive it. Samples keep the path and number that they have in their own file. */
ls_status ls_dataset_join(const ls_subset *parts, size_t count, ls_dataset **out);

/* Puts "PATH: frame N, line L: " before the recorded message, and returns `status`. The line is the frame's
 * first, that of its keys, or LS_FIRST_ATOM_LINE plus an atom's index. */
enum { LS_COUNT_LINE, LS_KEYS_LINE, LS_FIRST_ATOM_LINE };
ls_status ls_sample_blame(const ls_sample *sample, size_t line_in_frame, ls_status status);

#endif
