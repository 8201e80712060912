/* What the host tells the kernels of compare.cl. Both sides compile this text.
 *
 * An entry is one number of a label: a frame's energy, a component of its stress, or one of an atom's force.
 */
#ifndef LS_FIT_DEVICE_TABLES_H
#define LS_FIT_DEVICE_TABLES_H

#include "engine/metrics/bins.h"
#include "fit/penalty.h"

enum { LS_OF_ENERGY, LS_OF_FORCES, LS_OF_STRESS }; /* as ls_label */

enum {
    LS_COMPARE_THREADS = 256,
    LS_NUMBERS_OF_FRAME = 10, /* its energy, and its stress */
    LS_FAULT_TERMS = 64,      /* a fault is numbered frame * LS_FAULT_TERMS + term */
    LS_NO_FAULT = 0x7fffffff,
};

/* The words of ls_bin_sums. */
enum { LS_COUNT_WORD, LS_INFINITY_WORD = 2, LS_HUGE_WORD = 4, LS_FIRST_LIMB_WORD };

typedef struct {
    int32_t label, measure, is_trained;
    int32_t share_row; /* among the terms that are trained by type, or -1 */
    int32_t first_stratum, stratum_count;
} ls_listed_term;

typedef struct {
    int32_t label;
    int32_t term;        /* whose weighted penalties it takes, or -1 for the errors themselves */
    int32_t type;        /* of the atoms that it takes, or -1 for all */
    int32_t is_per_atom; /* the errors are divided by the frame's atom count */
} ls_listed_bin;

typedef struct {
    double volume, atom_count;
    int64_t is_replayed; /* it trains, but no bin counts it */
} ls_listed_frame;

/* What a term multiplies by in one frame: the errors, the penalties in its bins, and their slopes. */
typedef struct {
    double scale, weight, slope_weight;
} ls_term_factors;

/* It stands at the start of the comparer's buffer. */
typedef struct {
    int32_t fault; /* the lowest of this wave */
    int32_t first_frame, frame_count, atom_count;
    int32_t term_count, share_rows, type_count;
    int32_t slices; /* of a bin's entries, each for one work-group */
    double largest; /* of the model's precision */

    /* Byte offsets in that buffer. */
    int64_t terms, strata, bins, frames;
    int64_t factors;  /* [frames, terms] */
    int64_t shares;   /* double [frames, share_rows, types] */
    int64_t partials; /* int64_t [bins, slices, LS_BIN_WORDS] */
    int64_t totals;   /* int64_t: the lowest fault of all waves, and then [bins, LS_BIN_WORDS] */

    /* Those in the wave's buffer, as in ls_wave. */
    int64_t frame_of_atom, types, sums, labels, slopes, forces, force_labels, force_slopes;
} ls_compare_job;

#endif
