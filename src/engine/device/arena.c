#include "engine/device/arena.h"

_Static_assert((int)LS_WORK_GROUP_THREADS == LS_BLOCK && (int)LS_WORK_GROUP_THREADS == LS_NORM_BLOCK,
               "a work-group takes a block");
_Static_assert((int)LS_TILE == LS_LANES && LS_TILE * LS_TILE == LS_WORK_GROUP_THREADS,
               "or a tile, which is as wide as Muon's padding");

typedef struct {
    size_t segments, blocks, tiles, plane_bytes, scratch_bytes;
} totals;

/* Before the engine has started, a parameter that declares no matrices has not been given its default one. */
static ls_matrix_shape matrix_of(const ls_parameter *parameter, size_t index) {
    if (parameter->matrices) return parameter->matrices[index];
    const size_t rows = ls_max_size(parameter->raw.shape[0], 1);
    return (ls_matrix_shape){rows, parameter->raw.count / rows};
}

static void add_matrix(ls_segment *segment, ls_matrix_shape matrix, size_t element_size, totals *sum) {
    const ls_matrix_shape padded = ls_muon_padded(matrix);
    segment->count = (int64_t)(matrix.rows * matrix.columns);
    segment->rows = (int64_t)matrix.rows;
    segment->columns = (int64_t)matrix.columns;
    segment->height = (int64_t)padded.rows;
    segment->width = (int64_t)padded.columns;
    segment->gain = ls_muon_gain(matrix);

    segment->scratch = (int64_t)sum->scratch_bytes;
    sum->scratch_bytes += ls_muon_scratch(matrix) * element_size;
    sum->tiles += ls_divide_up(padded.rows, LS_TILE) * (padded.columns / LS_TILE);
}

/* Counts a parameter's segments, and lists them unless `segments` is NULL. */
static void cut_parameter(const ls_optimizer *optimizer, size_t p, ls_segment *segments, totals *sum) {
    const ls_parameter *parameter = &optimizer->parameters[p];
    const size_t size = ls_dtype_size(parameter->raw.dtype);
    for (size_t first = 0, m = 0; first < parameter->raw.count; m++) {
        ls_segment segment = {.parameter = (int64_t)p,
                              .is_double = parameter->raw.dtype == LS_F64,
                              .count = (int64_t)parameter->raw.count,
                              .first_block = (int64_t)sum->blocks,
                              .in_plane = (int64_t)(sum->plane_bytes + first * size),
                              .in_parameter = (int64_t)(first * size),
                              .first_tile = (int64_t)sum->tiles};
        if (ls_optimizer_needs_whole(optimizer, p)) add_matrix(&segment, matrix_of(parameter, m), size, sum);
        if (segments) segments[sum->segments] = segment;

        sum->segments++;
        sum->blocks += ls_divide_up((size_t)segment.count, LS_BLOCK);
        first += (size_t)segment.count;
    }
    sum->plane_bytes += ls_round_up(ls_parameter_bytes(parameter), LS_ALIGNMENT);
}

static bool any_keeps(const ls_optimizer *optimizer, ls_state_kind kind) {
    for (size_t p = 0; p < optimizer->parameter_count; p++)
        if (ls_optimizer_keeps(optimizer, &optimizer->parameters[p], kind)) return true;
    return false;
}

static int64_t take(ls_regions *regions, size_t bytes) {
    const int64_t place = regions->end;
    regions->end += (int64_t)ls_round_up(bytes, LS_ALIGNMENT);
    return place;
}

static void place_sums(ls_regions *regions, ls_arena_shape shape) {
    size_t sum_bytes = 0, limb_bytes = 0, blocks = 0;
    for (size_t t = 0; t < shape.tensor_count; t++) {
        sum_bytes += ls_tensor_aligned_bytes(&shape.tensors[t]);
        limb_bytes += ls_tensor_limb_bytes(&shape.tensors[t]);
        blocks += ls_tensor_blocks(&shape.tensors[t]);
    }

    regions->sums = take(regions, sum_bytes);
    regions->limbs = take(regions, limb_bytes);
    regions->levels = take(regions, blocks);
}

static ls_regions find_regions(ls_arena_shape shape, totals *sum) {
    const ls_optimizer *optimizer = shape.optimizer;
    const size_t parameters = optimizer->parameter_count, tensors = shape.tensor_count;
    for (size_t p = 0; p < parameters; p++)
        cut_parameter(optimizer, p, NULL, sum);

    ls_regions at = {0};
    take(&at, sizeof at);
    at.segments = take(&at, sum->segments * sizeof(ls_segment));
    at.segment_of_block = take(&at, sum->blocks * sizeof(int32_t));
    at.segment_of_tile = take(&at, sum->tiles * sizeof(int32_t));

    at.values = take(&at, sum->plane_bytes);
    at.gradients = take(&at, sum->plane_bytes);
    at.m = take(&at, sum->plane_bytes);
    if (any_keeps(optimizer, LS_STATE_EXP_AVG_SQ)) at.v = take(&at, sum->plane_bytes);
    if (any_keeps(optimizer, LS_STATE_MAX_EXP_AVG_SQ)) at.peak = take(&at, sum->plane_bytes);
    if (any_keeps(optimizer, LS_STATE_AVERAGE)) at.average = take(&at, sum->plane_bytes);

    place_sums(&at, shape);
    at.shares = take(&at, shape.share_bytes);
    at.scratch = take(&at, sum->scratch_bytes);

    at.sum_jobs = take(&at, tensors * sizeof(ls_sum_job) + (tensors + LS_TERMS_AT_ONCE) * sizeof(ls_term));
    at.sources = take(&at, ls_arena_most_sources(shape) * sizeof(int64_t));
    at.descents = take(&at, parameters * sizeof(ls_descent_job));
    at.faults = take(&at, tensors * sizeof(int32_t));
    at.squares = take(&at, sum->blocks * sizeof(double));
    return at;
}

size_t ls_arena_bytes(ls_arena_shape shape) {
    return (size_t)find_regions(shape, &(totals){0}).end;
}

static void write_head(ls_arena *arena) {
    const ls_regions *at = memcpy(arena->head, &arena->regions, sizeof arena->regions);
    ls_segment *segments = (ls_segment *)(arena->head + at->segments);
    totals sum = {0};
    for (size_t p = 0; p < arena->shape.optimizer->parameter_count; p++) {
        arena->in_plane[p] = sum.plane_bytes;
        cut_parameter(arena->shape.optimizer, p, segments, &sum);
    }
    arena->segments = segments;

    int32_t *of_block = (int32_t *)(arena->head + at->segment_of_block);
    int32_t *of_tile = (int32_t *)(arena->head + at->segment_of_tile);
    for (size_t s = sum.segments; s-- > 0;) {
        while (sum.blocks > (size_t)segments[s].first_block)
            of_block[--sum.blocks] = (int32_t)s;
        while (sum.tiles > (size_t)segments[s].first_tile)
            of_tile[--sum.tiles] = (int32_t)s;
    }
}

ls_status ls_arena_make(ls_arena *arena, ls_arena_shape shape, ls_pool *pool) {
    totals sum = {0};
    const ls_regions at = find_regions(shape, &sum);
    *arena = (ls_arena){.shape = shape,
                        .regions = at,
                        .segment_count = sum.segments,
                        .blocks = sum.blocks,
                        .tiles = sum.tiles};

    LS_CHECK(LS_POOL_ALLOC(pool, arena->head, (size_t)at.values));
    LS_CHECK(LS_POOL_ALLOC(pool, arena->in_plane, shape.optimizer->parameter_count));
    LS_CHECK(LS_POOL_ALLOC(pool, arena->sum_places, shape.tensor_count));
    write_head(arena);

    ls_sum_places next = {(size_t)at.sums, (size_t)at.limbs, (size_t)at.levels};
    for (size_t t = 0; t < shape.tensor_count; t++) {
        arena->sum_places[t] = next;
        next.sum += ls_tensor_aligned_bytes(&shape.tensors[t]);
        next.limbs += ls_tensor_limb_bytes(&shape.tensors[t]);
        next.levels += ls_tensor_blocks(&shape.tensors[t]);
    }
    return LS_OK;
}

size_t ls_arena_plane(const ls_arena *arena, ls_state_kind kind) {
    const ls_regions *at = &arena->regions;
    const int64_t planes[LS_STATE_KINDS] = {[LS_STATE_MOMENTUM] = at->m,
                                            [LS_STATE_EXP_AVG] = at->m,
                                            [LS_STATE_EXP_AVG_SQ] = at->v,
                                            [LS_STATE_MAX_EXP_AVG_SQ] = at->peak,
                                            [LS_STATE_AVERAGE] = at->average};
    return (size_t)planes[kind];
}
