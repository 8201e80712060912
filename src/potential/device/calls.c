#include "potential/device/calls.h"

static ls_job_rows rows_of(const ls_binding *binding, const ls_call *call) {
    return call->space == LS_FIXED ? ls_fixed_rows(binding->schedule, call->rows)
                                   : binding->rows[call->space];
}

/* A job with all the call's operands. It counts as touching their `whole` rows, or else only the call's
 * own columns, which lets more jobs share a launch. */
static ls_job_draft draft_of(const ls_binding *binding, const ls_call *call, int kind, bool whole) {
    ls_job_draft draft = {.job = {kind, .components = (int32_t)call->components,
                                  .width = (int32_t)call->width, .accumulate = call->accumulate,
                                  .key_count = (int32_t)ls_max_size(call->keys, 1)}};
    for (size_t k = 0; k < LS_MOST_OUTPUTS; k++)
        draft.out[k] = ls_bind(binding, call->out[k], call->components, whole ? 0 : call->width);
    for (size_t k = 0; k < LS_MOST_INPUTS; k++)
        draft.in[k] = ls_bind(binding, call->in[k], call->components, whole ? 0 : call->width);
    return draft;
}

static void add_over_rows(const ls_binding *binding, const ls_call *call, ls_job_draft draft, size_t items) {
    const ls_job_rows rows = call->out[0].by_atom ? binding->rows[LS_ATOMS] : rows_of(binding, call);
    draft.items = items;
    ls_schedule_add(binding->schedule, &rows, &draft);
}

static void add_once(const ls_binding *binding, ls_job_draft draft, size_t items) {
    const ls_job_rows one = ls_one_row();
    draft.items = items;
    ls_schedule_add(binding->schedule, &one, &draft);
}

/* A curve that has keys runs at a wave's pairs. */
static ls_address keys_in(const ls_binding *binding, ls_row_space space, ls_keying key) {
    if (key == LS_NO_KEY) return 0;
    return (space == LS_POINTS ? binding->wave->graph.pair_keys
                               : binding->wave->graph.keys)[key - LS_BY_TYPE];
}

static ls_address keys_of(const ls_binding *binding, const ls_call *call) {
    return keys_in(binding, call->space, call->key);
}

/* Work on each channel */

static ls_address keep_map(ls_schedule *schedule, const ls_sparse_map *map) {
    const size_t count = map->starts[map->component_count];
    ls_job_map kept;
    kept.starts = ls_schedule_keep(schedule, map->starts, (map->component_count + 1) * sizeof *map->starts);
    kept.entries = ls_schedule_keep(schedule, map->entries, count * sizeof *map->entries);
    kept.coefficients = ls_schedule_keep(schedule, map->coefficients, count * sizeof *map->coefficients);
    return ls_schedule_keep(schedule, &kept, sizeof kept);
}

static void add_channels(const ls_binding *binding, const ls_call *call, int kind) {
    const bool has_map = kind == LS_JOB_COMBINE || kind == LS_JOB_SPARSE_APPLY || kind == LS_JOB_SPARSE_SUM;
    ls_job_draft draft = draft_of(binding, call, kind, has_map);
    ls_job *job = &draft.job;

    if (has_map) {
        job->shape = keep_map(binding->schedule, call->map);
        draft.out[0].operand.component_stride = job->width;
    } else if (kind == LS_JOB_ACTIVATE) {
        job->choice = (int32_t)call->activation.f;
        job->factor = call->activation.gain;
    } else if (kind == LS_JOB_MULTIPLY || kind == LS_JOB_WEIGH) {
        job->choice = call->out[0].component_stride ? 1 : job->components;
        job->components /= job->choice;
    }

    add_over_rows(binding, call, draft, (size_t)job->components * call->width / LS_FOUR);
}

static void add_dots(const ls_binding *binding, const ls_call *call) {
    ls_job_draft draft = draft_of(binding, call, LS_JOB_DOTS, false);
    draft.out[0] = ls_bind(binding, call->out[0], call->components, 1);
    add_over_rows(binding, call, draft, call->components * LS_LANES);
}

/* Products and gradients */

static void add_product(const ls_binding *binding, const ls_call *call) {
    const size_t width = ls_padded(call->matrix.outputs);
    ls_operand weights = call->in[1];
    weights.offset += call->matrix.offset;
    const ls_job_draft draft = {
        {LS_JOB_PRODUCT, .components = (int32_t)call->components, .width = (int32_t)width,
         .inputs = (int32_t)call->matrix.inputs, .accumulate = call->accumulate,
         .keys = keys_of(binding, call)},
        .out = {ls_bind(binding, call->out[0], call->components, width)},
        .in = {ls_bind(binding, call->in[0], call->components, call->matrix.inputs),
               ls_bind(binding, weights, 1, 0)},
    };
    add_over_rows(binding, call, draft, call->components * width / LS_FOUR);
}

/* If the gradient is a term, the job has `items` for each frame, or for each key of each frame. Otherwise
 * it runs once, and sums all the call's rows. */
static void add_gradient(const ls_binding *binding, const ls_call *call, ls_job_draft draft, size_t offset,
                         size_t items) {
    const ls_operand *target = &call->out[0];
    const ls_job_rows rows = rows_of(binding, call);
    if (target->storage == LS_TERM)
        draft.out[0] = ls_bind_terms(binding, target->index, call->key,
                                     binding->layout->model->weights.derived[target->index].count);
    draft.out[0].operand.at += (ls_address)(offset * binding->layout->element_size);

    if (target->storage != LS_TERM) {
        draft.job.extent = rows.extent;
        add_once(binding, draft, items);
        return;
    }

    draft.job.choice = rows.kind;
    draft.job.keys = keys_of(binding, call);
    draft.job.frame_keys = call->key ? binding->wave->frame_keys[call->key - LS_BY_TYPE] : 0;
    draft.items = items;
    ls_schedule_add(binding->schedule,
                    &binding->wave->rows[call->key ? ls_keyed_rows(call->key) : LS_FRAME_ROWS], &draft);
}

static void add_outer(const ls_binding *binding, const ls_call *call) {
    ls_job_draft draft = draft_of(binding, call, LS_JOB_OUTER, true);
    const size_t width = ls_padded(call->matrix.outputs);
    draft.job.width = (int32_t)width;
    draft.job.inputs = (int32_t)call->matrix.inputs;
    add_gradient(binding, call, draft, call->matrix.offset,
                 ls_padded(call->matrix.inputs) / LS_FOUR * width / LS_FOUR);
}

static void add_basis(const ls_binding *binding, const ls_call *call) {
    ls_job_draft draft =
        draft_of(binding, call, call->kind == LS_CALL_BASIS ? LS_JOB_BASIS : LS_JOB_ROOTS, true);
    draft.job.shape = ls_schedule_keep(binding->schedule, call->basis, sizeof *call->basis);

    draft.in[LS_LENGTHS_IN] = ls_whole_view(binding->rows[call->space].lengths, 1);
    if (call->in[LS_RADII].storage != LS_NOWHERE) {
        draft.in[LS_RECEIVERS_IN] = ls_whole_view(keys_in(binding, call->space, LS_BY_RECEIVER), 1);
        draft.in[LS_SENDERS_IN] = ls_whole_view(keys_in(binding, call->space, LS_BY_SENDER), 1);
    }

    if (call->kind == LS_CALL_BASIS)
        add_over_rows(binding, call, draft, 1);
    else
        add_gradient(binding, call, draft, 0, call->basis->count);
}

static void add_cubic(const ls_binding *binding, const ls_call *call) {
    const ls_cubic *cubic = call->cubic;
    const size_t runs = cubic->outputs * cubic->partners;
    ls_job_cubic kept = {.partners = (int32_t)cubic->partners,
                         .variables = (int32_t)cubic->variables,
                         .terms = (int32_t)cubic->terms};
    kept.starts = ls_schedule_keep(binding->schedule, cubic->starts, (runs + 1) * sizeof *cubic->starts);
    kept.entries =
        ls_schedule_keep(binding->schedule, cubic->entries, cubic->starts[runs] * sizeof *cubic->entries);

    ls_job_draft draft =
        draft_of(binding, call, call->kind == LS_CALL_CUBIC ? LS_JOB_CUBIC : LS_JOB_CUBIC_TERMS, true);
    draft.job.shape = ls_schedule_keep(binding->schedule, &kept, sizeof kept);
    draft.job.keys = keys_of(binding, call);

    if (call->kind == LS_CALL_CUBIC)
        add_over_rows(binding, call, draft, cubic->outputs * call->width / LS_FOUR);
    else
        add_gradient(binding, call, draft, 0, cubic->terms * call->width / LS_FOUR);
}

/* Once a step */

static void add_mix(const ls_binding *binding, const ls_call *call) {
    const ls_mix *mix = call->mix;
    const bool forward = call->kind == LS_CALL_MIX;
    ls_job_draft draft = draft_of(binding, call, forward ? LS_JOB_MIX : LS_JOB_UNMIX, true);
    draft.job.shape = ls_schedule_keep(binding->schedule, mix, sizeof *mix);
    add_once(binding, draft, call->keys * (forward ? mix->terms : mix->paths) * mix->channels);
}

static void add_tiles(const ls_binding *binding, const ls_call *call) {
    const bool packs = call->kind == LS_CALL_PACK;
    for (const ls_tile_list *item = call->tiles; item; item = item->next) {
        ls_call own = *call;
        (packs ? own.in : own.out)[0].index += (uint32_t)item->tile.parameter;
        ls_job_draft draft = draft_of(binding, &own, packs ? LS_JOB_PACK : LS_JOB_UNPACK, true);
        draft.job.shape = ls_schedule_keep(binding->schedule, &item->tile, sizeof item->tile);
        add_once(binding, draft, call->keys * item->tile.rows * item->tile.columns);
    }
}

/* Each block's part of the embedding's gradient is found apart, and then they are added in order. */
static void add_embedding_gradient(const ls_binding *binding, const ls_call *call) {
    const size_t blocks = call->folds.count, count = call->keys * call->folds.at[0].embedding;
    const ls_job_view parts = ls_whole_view(binding->layout->unfolded[binding->group], 0);
    ls_job_draft draft = draft_of(binding, call, LS_JOB_UNFOLD_EMBEDDING, true);
    ls_job_draft total = {.job = {LS_JOB_ADD_BLOCKS, .components = (int32_t)blocks, .width = (int32_t)count},
                          .out = {draft.out[1]},
                          .in = {parts}};

    draft.job.components = (int32_t)blocks;
    draft.job.shape = ls_schedule_keep(binding->schedule, call->folds.at, blocks * sizeof *call->folds.at);
    draft.out[0] = parts;
    draft.out[1] = (ls_job_view){0};
    add_once(binding, draft, count * blocks * LS_LANES);
    add_once(binding, total, count);
}

static void add_folds(const ls_binding *binding, const ls_call *call) {
    const bool unfolds = call->kind == LS_CALL_UNFOLD;
    for (const ls_fold *block = call->folds.at; block < call->folds.at + call->folds.count; block++) {
        ls_job_draft draft = draft_of(binding, call, unfolds ? LS_JOB_UNFOLD : LS_JOB_FOLD, true);
        draft.job.shape = ls_schedule_keep(binding->schedule, block, sizeof *block);
        draft.out[1] = (ls_job_view){0};
        add_once(binding, draft, (unfolds ? block->embedding : call->keys) * block->inputs * block->outputs);
    }
    if (unfolds && call->folds.count) add_embedding_gradient(binding, call);
}

static void add_einsum(const ls_binding *binding, const ls_call *call) {
    ls_job_draft draft = draft_of(binding, call, LS_JOB_EINSUM, true);
    draft.job.shape = ls_schedule_keep(binding->schedule, call->einsum, sizeof *call->einsum);
    add_once(binding, draft, call->einsum->counts[0] * call->einsum->counts[1] * call->einsum->counts[2]);
}

void ls_add_jobs(const ls_binding *binding, const ls_call *call) {
    static const int of_channels[LS_CALL_KINDS] = {
        [LS_CALL_CLEAR] = LS_JOB_CLEAR,           [LS_CALL_ADD] = LS_JOB_ADD,
        [LS_CALL_ACTIVATE] = LS_JOB_ACTIVATE,     [LS_CALL_BEND] = LS_JOB_BEND,
        [LS_CALL_MULTIPLY] = LS_JOB_MULTIPLY,     [LS_CALL_WEIGH] = LS_JOB_WEIGH,
        [LS_CALL_COMBINE] = LS_JOB_COMBINE,       [LS_CALL_SPARSE_APPLY] = LS_JOB_SPARSE_APPLY,
        [LS_CALL_SPARSE_SUM] = LS_JOB_SPARSE_SUM,
    };
    if (call->kind == LS_CALL_CLEAR && call->space == LS_FIXED) {
        add_once(binding, draft_of(binding, call, LS_JOB_ZERO, true),
                 ls_max_size(call->keys, 1) * call->width);
        return;
    }

    if (call->kind == LS_CALL_ADD && call->key) {
        ls_job_draft draft = draft_of(binding, call, LS_JOB_BY_TYPE, true);
        draft.job.keys = keys_of(binding, call);
        add_over_rows(binding, call, draft, call->width);
        return;
    }

    switch (call->kind) {
    case LS_CALL_PRODUCT: add_product(binding, call); break;
    case LS_CALL_OUTER: add_outer(binding, call); break;
    case LS_CALL_DOTS: add_dots(binding, call); break;
    case LS_CALL_BASIS:
    case LS_CALL_ROOTS: add_basis(binding, call); break;
    case LS_CALL_PACK:
    case LS_CALL_UNPACK: add_tiles(binding, call); break;
    case LS_CALL_FOLD:
    case LS_CALL_UNFOLD: add_folds(binding, call); break;
    case LS_CALL_CUBIC:
    case LS_CALL_CUBIC_TERMS: add_cubic(binding, call); break;
    case LS_CALL_MIX:
    case LS_CALL_UNMIX: add_mix(binding, call); break;
    case LS_CALL_EINSUM: add_einsum(binding, call); break;
    default: add_channels(binding, call, of_channels[call->kind]);
    }
}
