/* What the host tells the potentials' kernels. Both sides compile this text.
 *
 * A job is one call's work for a whole wave of frames. A launch runs any number of jobs that one kernel
 * serves and that do not depend on each other. Each job has its own work-groups, and a thread takes one of
 * its items. Counts of rows are read from the device's memory, so the same launches serve every wave that
 * has room. */
#ifndef LS_POTENTIAL_DEVICE_JOB_H
#define LS_POTENTIAL_DEVICE_JOB_H

#include "potential/formulas/pair.h"
#include "potential/formulas/spline.h"
#include "potential/program/shapes.h"

/* A buffer's number in the top byte, and a byte offset below it. 0 stands for nothing. */
typedef int64_t ls_address;

enum {
    LS_MODEL_BUFFER = 1, /* working weights and tables */
    LS_WORK_BUFFER,      /* a wave's arrays */
    LS_STORE_BUFFER,     /* the records of frames that come again */
    LS_ENGINE_BUFFER,    /* parameters, sums and gradients */
    LS_JOB_BUFFER,       /* the jobs themselves, and their shapes */
    LS_ADDRESS_BITS = 56,

    LS_JOB_THREADS = 128,
    LS_FOUR = 4,      /* the neighbouring channels that one thread takes, in most kernels */
    LS_TALL_TILE = 8, /* the rows that one thread takes, in a product of many rows */
};

typedef struct {
    int32_t first, count;
} ls_extent;

/* A frame's graph and labels, with its own numbers for atoms, pairs and edges. Each array starts so many
 * bytes into the record. */
typedef struct {
    int64_t labels, forces, pairs, types;
    int64_t ends[3];    /* [atoms]: where each atom's received edges, sent edges and pairs end */
    int64_t links[2];   /* [edges], by receiver and by sender */
    int64_t receivers;  /* [edges] */
    int64_t pair_sides; /* [2 pairs]: each atom's pairs in rising order, as in ls_link */
    int64_t bytes;
} ls_record_layout;

enum { LS_FRAME_NUMBERS = 10 }; /* an energy and a 3 x 3 tensor */

LS_FORMULA ls_record_layout ls_record_layout_of(int64_t atoms, int64_t pairs, int64_t edges) {
    const int64_t number = sizeof(double), index = sizeof(int32_t);
    ls_record_layout at;
    at.labels = 0;
    at.forces = LS_FRAME_NUMBERS * number;
    at.pairs = at.forces + 3 * atoms * number;
    at.types = at.pairs + pairs * (int64_t)sizeof(ls_graph_pair);

    for (int k = 0; k < 3; k++)
        at.ends[k] = at.types + (k + 1) * atoms * index;

    at.links[0] = at.ends[2] + atoms * index;
    at.links[1] = at.links[0] + edges * (int64_t)sizeof(ls_link);
    at.receivers = at.links[1] + edges * (int64_t)sizeof(ls_link);
    at.pair_sides = at.receivers + edges * index;
    at.bytes = (at.pair_sides + 2 * pairs * index + 63) / 64 * 64;
    return at;
}

/* The kinds of rows that a wave has. */
enum {
    LS_FRAME_ROWS,
    LS_CHUNK_ROWS,
    LS_ATOM_ROWS,
    LS_PAIR_ROWS,
    LS_EDGE_ROWS,
    LS_KEYED_ROWS, /* for each kind of key: the keys that each frame has, which get a term each */
    LS_KEY_KINDS = 4,
    LS_ROW_KINDS = LS_KEYED_ROWS + LS_KEY_KINDS,

    /* A wave has an extent for each kind, and one for the atoms that are not ghosts, which come first. */
    LS_OWNED_EXTENT = LS_ROW_KINDS,
    LS_EXTENTS,
};

typedef struct {
    ls_address record;
    ls_extent rows[LS_KEYED_ROWS];
    double volume;
} ls_wave_frame;

typedef struct {
    int32_t frame, key;
} ls_frame_key;

/* The wave's frames as one graph, numbered through. It stands at the start of the jobs' buffer. */
typedef struct {
    ls_address extents, frames;
    ls_address frame_of_atom, pairs, pair_lengths, edge_lengths, receivers;
    ls_address starts[3]; /* [atoms + 1]: into the next three */
    ls_address links[2], pair_sides;
    ls_address keys[LS_KEY_KINDS];      /* by atom for the first kind, and by edge for the others */
    ls_address pair_keys[LS_KEY_KINDS]; /* those of each pair's first edge, for all kinds but the first */
    ls_address labels, force_labels;    /* [frames, LS_FRAME_NUMBERS] and [atoms, 3] */
    int64_t type_count;
} ls_wave_graph;

enum { LS_RECEIVED, LS_SENT, LS_PAIRED };

/* A lean wave is cut into blocks in four ways: its owned atoms or all, by the edges that they receive or by
 * those that they send. */
enum { LS_BLOCKS = 32, LS_CUTS = 4, LS_LINK_STENCIL_BYTES = 64 };

typedef struct {
    ls_extent atoms, edges;
} ls_block_extents;

/* As ls_operand. */
typedef struct {
    ls_address at;
    int32_t row_stride, component_stride, key_stride;
    int16_t is_double, by_atom;
    int32_t is_sum; /* `at` is a list of addresses by key, of which any may be nothing */
    int32_t block;  /* if it has only a block's rows: where their extent lies in the work buffer */
} ls_job_operand;

/* The kinds of job, by the kernel that serves them. Those that have the name of a call take its operands. */
enum {
    /* join_records */
    LS_JOB_JOIN_FRAMES,
    LS_JOB_JOIN_ATOMS,
    LS_JOB_JOIN_PAIRS,
    LS_JOB_JOIN_EDGES,
    /* single_numbers */
    LS_JOB_ZERO,
    LS_JOB_BY_TYPE,
    LS_JOB_SEED,
    LS_JOB_BASIS,
    LS_JOB_ROOTS,
    LS_JOB_LOCATE,
    LS_JOB_PACK,
    LS_JOB_UNPACK,
    LS_JOB_FOLD,
    LS_JOB_UNFOLD,
    LS_JOB_ADD_BLOCKS,
    LS_JOB_EINSUM,
    /* channels */
    LS_JOB_CLEAR,
    LS_JOB_ADD,
    LS_JOB_ACTIVATE,
    LS_JOB_BEND,
    LS_JOB_MULTIPLY,
    LS_JOB_WEIGH,
    LS_JOB_COMBINE,
    LS_JOB_SPARSE_APPLY,
    LS_JOB_SPARSE_SUM,
    LS_JOB_INTERPOLATE,
    LS_JOB_JOIN_SIDES,
    /* lanes */
    LS_JOB_DOTS,
    LS_JOB_UNFOLD_EMBEDDING,
    LS_JOB_MEASURE,
    LS_JOB_SUM_FRAMES,
    LS_JOB_SUM_TYPES,
    /* tables */
    LS_JOB_FIT,
    LS_JOB_UNFIT,
    LS_JOB_LIST_EDGES,
    LS_JOB_GATHER_EDGES,
    LS_JOB_FOLD_ENDS,
    /* polynomials */
    LS_JOB_CUBIC,
    LS_JOB_CUBIC_TERMS,
    LS_JOB_MIX,
    LS_JOB_UNMIX,
    /* product, tall_product and outer_product */
    LS_JOB_PRODUCT,
    LS_JOB_TALL_PRODUCT,
    LS_JOB_OUTER,
    /* geometry */
    LS_JOB_HARMONICS,
    LS_JOB_PAIR_GRADIENTS,
    LS_JOB_FORCES,
    LS_JOB_TANGENTS,
    /* heat_flux */
    LS_JOB_MOTION,
    LS_JOB_PAIR_POWERS,
    LS_JOB_ATOM_FLUXES,
    /* convolve_value, convolve_adjoint for both of the next two, convolve_tangent and convolve_second */
    LS_JOB_CONVOLVE_VALUE,
    LS_JOB_CONVOLVE_ADJOINT,
    LS_JOB_CONVOLVE_EDGES,
    LS_JOB_CONVOLVE_TANGENT,
    LS_JOB_CONVOLVE_SECOND,
    /* blocks */
    LS_JOB_CUT_BLOCKS,
    LS_JOB_MEASURE_LINKS,
    LS_JOB_KINDS,
};

enum { LS_JOB_OUTPUTS = 3, LS_JOB_INPUTS = 8 };

/* The inputs of a basis after those of its call: the types at each row's ends, and its length. */
enum { LS_RECEIVERS_IN = LS_JOB_INPUTS - 3, LS_SENDERS_IN, LS_LENGTHS_IN };

/* A convolution's inputs after those of its call: each the VALUE, and then the TANGENT. Its SECOND pass sets
 * y1 and y2, each edge's derivatives by R and R'. */
enum { LS_HARMONICS_IN = 4, LS_RADIAL_IN = 6 };

/* In a block it may have its links' stencils instead, and then its tables stand for R. */
enum { LS_STENCILS_IN = LS_HARMONICS_IN + 1 };

typedef struct {
    int32_t kind, first_work_group;
    ls_address extent; /* of its rows */
    int32_t components, width;
    int32_t inputs, outputs; /* of a matrix */
    int32_t accumulate;
    int32_t more_terms; /* the jobs that follow it in a chain: its threads run them too */
    int32_t choice;     /* the nonlinearity; or the kind of rows that a gradient's chunks cut, if any do */
    int32_t key_count;
    ls_address keys;       /* of each row, or nothing */
    ls_address frame_keys; /* of each term, if a gradient has one for each key of a frame */
    ls_address shape;      /* what else its kind needs */
    double factor;
    ls_job_operand out[LS_JOB_OUTPUTS], in[LS_JOB_INPUTS];
} ls_job;

/* The shapes of some kinds. */

/* As ls_sparse_map. */
typedef struct {
    uint32_t a, b;
} ls_job_entry;

typedef struct {
    ls_address starts, entries, coefficients;
} ls_job_map;

/* As ls_cubic. */
typedef struct {
    ls_address starts, entries;
    int32_t partners, variables, terms;
} ls_job_cubic;

typedef struct {
    ls_zbl_form form;
    ls_address atoms; /* by type */
} ls_job_zbl;

/* LS_LANES channels of a path. A convolution has one for each panel of its radial weights. */
typedef struct {
    int32_t degrees; /* 100 l1 + 10 l2 + l3 */
    int32_t node, node_step, message, message_step;
} ls_path_panel;

/* The panels that read the same LS_LANES channels of a node. */
typedef struct {
    int32_t first, step, count;
} ls_node_panel;

/* The grids of all levels lie end to end, in as many rows as their tables have: the points, and then the
 * middle of each interval. */
typedef struct {
    int32_t first_row, intervals;
} ls_table_place;

typedef struct {
    ls_table_place place;
    int64_t gap;
    double join;
    ls_address dx_du, solves[2][2];
    double across[LS_SPLINE_SUPPORT];
} ls_job_grid;

typedef struct {
    ls_extent fitted; /* the rows of the levels that a step tries */
    ls_extent points; /* of the level that it chose */
    ls_table_place place;
    int32_t level;
} ls_table_state;

/* A length in a table whose coefficients start at `first_row`. */
typedef struct {
    ls_stencil stencil;
    ls_table_place place;
} ls_located;

#endif
