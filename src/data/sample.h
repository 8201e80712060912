/* A labelled frame, and the options that say how to read one. */
#ifndef LS_DATA_SAMPLE_H
#define LS_DATA_SAMPLE_H

#include "atoms/frame.h"
#include "base/status.h"
#include "data/keys.h"
#include "data/mending.h"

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
    double label_weights[LS_LABEL_COUNT]; /* likewise */

    const char *path;
    size_t number, line; /* both from 1; the line is that of the atom count, or 0 in a file with no lines */
    size_t place;        /* among all that its data set has read */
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
    ls_mending mending;
    ls_transforms transforms;
    double npz_label_factor;  /* if not 0, the energies and forces of an npz file are multiplied by it */
    double energy_unit;       /* the model's, in eV, to which named units are converted; 0 stands for 1 */
    bool prefers_free_energy; /* to the energy, where a frame has both */
    bool uses_weights;        /* what weighs 0 is left out */
    /* For a run that release 0.1.0 began, which must resume on the same labels. No unit, weight of a
     * label, placeholder or padding is recognised. */
    bool as_in_0_1;
    bool keys_may_be_absent; /* a named key that no frame has gets a warning, and not a refusal */
    bool keeps_text;         /* which ls_xyz_format_prediction() needs; the file is then held in memory */
    bool for_prediction;     /* keeps the text, and takes unclear or malformed labels for absent */
    const char *elements;    /* of the types of a LAMMPS dump, with commas; or NULL */

    const struct ls_collection *collection; /* not for callers: the files, on their way to their reader */
} ls_read_options;

bool ls_read_options_equal(const ls_read_options *a, const ls_read_options *b);

/* A hash of the options that decide what a reader makes of a file. */
uint64_t ls_read_options_hash(const ls_read_options *options, uint64_t seed);

/* The keys as a reader is to get them. Naming the stress or the virial, or a transform of one, leaves the
 * other unread. */
ls_label_keys ls_settle_keys(const ls_read_options *options);

/* "frame N", or "frame N of PATH" if that file is not the `subject` of the message. */
typedef struct {
    char text[1024];
} ls_frame_words;
ls_frame_words ls_name_frame(const char *subject, const char *path, size_t number);

/* Puts "PATH: frame N, line L: " before the recorded message, and returns `status`. The line is the frame's
 * first, that of its keys, or LS_FIRST_ATOM_LINE plus an atom's index. */
enum { LS_COUNT_LINE, LS_KEYS_LINE, LS_FIRST_ATOM_LINE };
ls_status ls_sample_blame(const ls_sample *sample, size_t line_in_frame, ls_status status);

#endif
