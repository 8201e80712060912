/* The tables that drive the engine's kernels, so that one launch serves all tensors. Devices compile this
 * file too. Every place is a byte offset in the engine's buffer. */
#ifndef LS_ENGINE_DEVICE_TABLES_H
#define LS_ENGINE_DEVICE_TABLES_H

#include <stdint.h>

#include "engine/optim/coefficients.h"

enum {
    LS_WORK_GROUP_THREADS = 256, /* a work-group takes one block, or one tile of a matrix */
    LS_TILE = 16,
    LS_TERM_GRAIN = 64,         /* bytes */
    LS_FAULT_BASE = 0x7fffffff, /* a fault is this less the unit's row, so that the first is the highest */
};

/* At the buffer's start. A plane has room for every parameter, each at the same offset in all planes. */
typedef struct {
    int64_t segments, segment_of_block, segment_of_tile; /* these never change */
    int64_t values, gradients, m, v, peak, average;      /* the planes; 0 for one that is not kept */
    int64_t sums, limbs, levels;                         /* of every tensor, as ls_sum has them */
    int64_t shares, scratch;
    int64_t sum_jobs, sources, descents; /* sent in each step */
    int64_t faults;                      /* int32 [tensors]: 0 unless a term was not finite */
    int64_t squares;                     /* double [blocks of the segments] */
    int64_t end;
} ls_regions;

/* A tensor that gets terms in this launch, or whose sum is rounded in it. In the buffer, the terms follow
 * the jobs. */
typedef struct {
    int64_t first_work_group, tensor, count, is_double;
    int64_t limbs, levels, sum;
    int64_t first_term, end_term;
    int64_t has_limbs; /* from an earlier launch */
} ls_sum_job;

typedef struct {
    uint32_t place; /* in grains, in the model's buffer */
    int32_t row;    /* its unit's place among those of this step and device */
} ls_term;

/* A parameter, or one of its matrices if Muon moves it. The blocks of a norm start anew in each. */
typedef struct {
    int64_t parameter, is_double, count, first_block;
    int64_t in_plane, in_parameter;

    /* Muon's matrix as it lies, and then turned upright and padded. */
    int64_t rows, columns, height, width;
    int64_t scratch, first_tile;
    double gain;
} ls_segment;

enum { LS_BY_NOTHING, LS_BY_ADAM, LS_BY_AMSGRAD, LS_BY_GRADIENT, LS_BY_MOMENTUM, LS_BY_NESTEROV, LS_BY_MUON };

/* How a parameter moves in this step. */
typedef struct {
    ls_coefficients coefficients;
    int64_t moves_by, has_gradient;
} ls_descent_job;

/* The three products of a round of Muon's. */
enum { LS_MUON_GRAM, LS_MUON_POLYNOMIAL, LS_MUON_NEXT, LS_MUON_PRODUCTS };

#endif
