#include "potential/file/buffers.h"

#include <stdio.h>

#include "base/dtype.h"
#include "potential/model_parts.h"
#include "potential/networks/buffer_list.h"
#include "potential/networks/table.h"

enum { MOST_OTHERS = 6 };

static ls_status add_constants(ls_buffer_list *l, const ls_zbl *zbl) {
    const ls_model_spec *spec = l->spec;
    const size_t types = spec->type_count;
    snprintf(l->module, sizeof l->module, "model");
    LS_CHECK(ls_buffers_add_ones(l, "_empty", 0));

    snprintf(l->module, sizeof l->module, "model.func");
    LS_CHECK(ls_buffers_add(l, "edge_norm._rmax_recip", LS_F64, spec->has_pair_cutoffs,
                            (size_t[]){types * types}));
    for (size_t i = 0; i < l->last->count; i++)
        ls_buffers_set(l, i, 1 / ls_model_spec_cutoff(spec, i / types, i % types));
    if (spec->zbl.units == LS_ZBL_NONE) return LS_OK;

    if (spec->zbl.kind == LS_ZBL_OF_MACE)
        return ls_fail(LS_ERR_INPUT, "the model has MACE's ZBL, which nequip does not have");
    LS_CHECK(ls_buffers_add(l, "pair_potential.atomic_numbers", spec->dtype, 1, &types));
    for (size_t type = 0; type < types; type++)
        ls_buffers_set(l, type, zbl->atoms[type].charge);
    LS_CHECK(ls_buffers_add(l, "pair_potential._qqr2exesquare", LS_F64, 0, NULL));
    ls_buffers_set(l, 0, zbl->form.half_coulomb);
    return LS_OK;
}

ls_status ls_model_buffers(const ls_model *model, ls_pool *pool, const ls_named_array **buffers,
                           size_t *count) {
    ls_buffer_list l = {pool, &model->spec, .count = 0};
    const size_t layers = ls_model_spec_layers(l.spec);
    LS_CHECK(LS_POOL_ALLOC(pool, l.arrays, MOST_OTHERS + layers * LS_MOST_BUFFERS_OF_LAYER));
    LS_CHECK(add_constants(&l, &model->zbl));
    LS_CHECK(ls_network_of(l.spec)->list_buffers(&l, model->routines.shapes));

    *buffers = l.arrays;
    *count = l.count;
    return LS_OK;
}
