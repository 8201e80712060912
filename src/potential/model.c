#include "potential/model.h"

#include <math.h>

#include "base/dtype.h"
#include "base/random.h"
#include "base/team.h"
#include "potential/committee.h"
#include "potential/model_parts.h"
#include "potential/networks/table.h"

static ls_status build(ls_model *model) {
    const ls_model_spec *spec = &model->spec;
    ls_weights *weights = &model->weights;
    ls_isa isa;
    LS_CHECK(ls_isa_choose(&isa));
    weights->dtype = spec->dtype;
    weights->type_count = spec->type_count;
    weights->fan_in_types = spec->fan_in_types ? spec->fan_in_types : spec->type_count;
    if (spec->zbl.units != LS_ZBL_NONE) ls_zbl_init(&model->zbl, spec);

    LS_CHECK(ls_network_of(spec)->build(weights, spec, &model->routines));
    LS_CHECK(ls_direct_declare_per_type(weights, "scales", &spec->scales, 1, spec->scales_trainable,
                                        &model->scales));
    LS_CHECK(ls_direct_declare_per_type(weights, "shifts", &spec->shifts, 0, spec->shifts_trainable,
                                        &model->shifts));
    return ls_cpu_model_start(&model->cpu, weights, &model->routines, isa);
}

static ls_status create_member(const void *context, size_t member, ls_model_spec *spec, ls_model **out) {
    (void)context, (void)member;
    return ls_model_create(spec, out);
}

ls_status ls_model_create(const ls_model_spec *spec, ls_model **out) {
    if (spec->members > 1) return ls_model_create_committee(spec, create_member, NULL, out);
    return ls_model_create_gated(spec, (ls_tensor_gate){0}, out);
}

ls_status ls_model_create_gated(const ls_model_spec *spec, ls_tensor_gate gate, ls_model **out) {
    *out = NULL;
    ls_model *model;
    LS_CHECK(ls_model_spec_check(spec));
    LS_CHECK(LS_ALLOC(model, 1));

    model->spec = *spec;
    model->spec.members = 0;
    model->weights.gate = gate;

    const fenv_t modes = ls_float_modes_enter();
    const ls_status status = build(model);
    ls_float_modes_leave(&modes);
    if (status == LS_OK)
        *out = model;
    else
        ls_model_destroy(model);
    return status;
}

ls_status ls_model_create_committee(const ls_model_spec *spec, ls_member_maker make, const void *context,
                                    ls_model **out) {
    *out = NULL;
    if (spec->members < 2 || spec->members > LS_MAX_MEMBERS)
        return ls_fail(LS_ERR_INPUT, "a committee has 2 to %d members, not %zu", LS_MAX_MEMBERS,
                       spec->members);

    ls_status status = LS_OK;
    ls_model *committee = NULL;
    ls_model_spec *plain = NULL;
    LS_TRY(LS_ALLOC(committee, 1));
    LS_TRY(LS_ALLOC(plain, 1));
    committee->spec = *spec;

    for (size_t k = 0; k < spec->members; k++) {
        *plain = *spec;
        plain->members = 1;
        LS_TRY(make(context, k, plain, &committee->members[k]));
        LS_TRY(ls_committee_list_member(&committee->weights, k, &committee->members[k]->weights));
    }

    *out = committee;
    committee = NULL;
done:
    ls_model_destroy(committee);
    free(plain);
    return status;
}

size_t ls_model_member_count(const ls_model *model) {
    return ls_max_size(model->spec.members, 1);
}

size_t ls_model_feature_count(const ls_model *model) {
    return ls_model_member(model, 0)->routines.features.count;
}

const ls_model *ls_model_member(const ls_model *model, size_t member) {
    return model->spec.members > 1 ? model->members[member] : model;
}

/* The member that a group is of. The group's number becomes the one that it has there. */
static ls_model *owner_of(ls_model *model, size_t *group) {
    if (model->spec.members <= 1) return model;
    const size_t each = model->members[0]->weights.group_count, member = *group / each;
    *group %= each;
    return model->members[member];
}

ls_calibration ls_model_calibration(const ls_model *model) {
    return model->calibration;
}

void ls_model_set_calibration(ls_model *model, ls_calibration calibration) {
    model->calibration = calibration;
}

void ls_model_destroy(ls_model *model) {
    if (!model) return;
    for (size_t k = 0; k < model->spec.members; k++)
        ls_model_destroy(model->members[k]);
    ls_weights_release(&model->weights);
    ls_history_release(&model->history);
    free(model);
}

const ls_model_spec *ls_model_get_spec(const ls_model *model) {
    return &model->spec;
}

const ls_history *ls_model_history(const ls_model *model) {
    return &model->history;
}

ls_history *ls_model_edit_history(ls_model *model) {
    return &model->history;
}

const ls_named_array *ls_model_parameters(const ls_model *model, size_t *count) {
    *count = model->weights.parameter_count;
    return model->weights.parameters;
}

const ls_derived_tensor *ls_model_derived(const ls_model *model, size_t *count) {
    *count = model->weights.derived_count;
    return model->weights.derived;
}

const ls_weight_group *ls_model_groups(const ls_model *model, size_t *count) {
    *count = model->weights.group_count;
    return model->weights.groups;
}

const ls_weight_block *ls_model_blocks(const ls_model *model, size_t parameter, size_t *count) {
    const ls_tensor_request *request = &model->weights.requests[parameter];
    *count = request->type_axis == LS_TYPES_IN_BLOCKS ? 0 : request->block_count;
    return request->blocks;
}

static void draw_member(const ls_model *model, uint64_t seed) {
    ls_random random;
    ls_random_seed(&random, seed);

    for (size_t k = 0; k < model->weights.parameter_count; k++) {
        const ls_named_array *parameter = &model->weights.parameters[k];
        const ls_draw draw = model->weights.requests[k].draw;
        const double deviation = 1 / sqrt((double)ls_max_size(model->weights.requests[k].fan_in, 1));
        for (size_t i = 0; draw != LS_DRAW_NOTHING && i < parameter->count; i++) {
            const double value = draw == LS_DRAW_NORMAL ? ls_random_normal(&random)
                                                        : sqrt(3) * (2 * ls_random_uniform(&random) - 1);
            ls_real_set(parameter->dtype, parameter->values, i, deviation * value);
        }
    }
}

void ls_model_draw(ls_model *model, uint64_t seed) {
    const fenv_t modes = ls_float_modes_enter();
    for (size_t k = 0; k < ls_model_member_count(model); k++)
        draw_member(ls_model_member(model, k), ls_random_derive(seed, k));
    ls_float_modes_leave(&modes);
}

void ls_model_prepare(ls_model *model, size_t group, const void *const *values) {
    model = owner_of(model, &group);
    ls_cpu_prepare(&model->cpu, group, values);
}

void ls_model_save_prepared(ls_model *model, size_t group, void *bytes) {
    model = owner_of(model, &group);
    ls_cpu_copy_prepared(&model->cpu, group, bytes, NULL);
}

void ls_model_load_prepared(ls_model *model, size_t group, const void *bytes) {
    model = owner_of(model, &group);
    ls_cpu_copy_prepared(&model->cpu, group, NULL, bytes);
}

void ls_model_prepare_all(ls_model *model) {
    const fenv_t modes = ls_float_modes_enter();
    for (size_t g = 0; g < model->weights.group_count; g++) {
        const ls_weight_group *group = &model->weights.groups[g];
        const void *values[LS_MAX_GROUP_PARAMETERS];
        for (size_t k = 0; k < group->parameter_count; k++)
            values[k] = model->weights.parameters[group->parameters[k]].values;
        ls_model_prepare(model, g, values);
    }
    ls_float_modes_leave(&modes);
}

void ls_model_pullback(ls_model *model, size_t group, const void *const *values, const void *const *derived,
                       void *const *gradients) {
    model = owner_of(model, &group);
    ls_cpu_pull_back(&model->cpu, group, values, derived, gradients);
}

static const ls_folding *folding_of(ls_model *model, size_t group) {
    model = owner_of(model, &group);
    return model->cpu.foldings[group];
}

bool ls_model_can_defer(ls_model *model, size_t group) {
    return folding_of(model, group) != NULL;
}

double ls_model_bound_deferred(ls_model *model, size_t group) {
    return ls_folding_bound_gradient(folding_of(model, group));
}

void ls_model_write_deferred(ls_model *model, size_t group, size_t first, size_t count, void *out) {
    ls_folding_write_gradient(folding_of(model, group), first, count, out);
}
