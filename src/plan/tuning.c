/* training_module.model, where it starts from a saved one. */
#include <string.h>

#include "base/dtype.h"
#include "plan/sections.h"
#include "potential/retype.h"

void ls_read_tuning_keys(ls_section *own, ls_plan *plan) {
    plan->tuned_types = ls_key(own, "tuned_types");
    plan->tuned_dtype = ls_key(own, "tuned_dtype");

    ls_replay_plan *replay = &plan->replay;
    replay->file = ls_key(own, "replay");
    ls_as_text(own->reader, replay->file, NULL);
    if (ls_read_flag(own, "close_contacts", false)) replay->contacts = ls_key(own, "close_contacts");

    /* Close contacts alone need only a light touch. */
    replay->most_frames = ls_read_count(own, "replay_frames", 1, LS_LARGEST_COUNT, 2000);
    replay->batch = ls_read_count(own, "replay_batch", 1, LS_LARGEST_COUNT, replay->file ? 8 : 2);
    replay->weight = ls_read_number(own, "replay_weight", LS_POSITIVE, replay->file ? 1 : 0.05);
}

static void keep_tuned_types(ls_reader *reader, ls_node *list, ls_model_spec *spec) {
    const char *names[LS_MAX_TYPES];
    size_t count = 0;
    if (ls_item_count(list) == 0 || ls_item_count(list) > LS_MAX_TYPES) {
        ls_refuse(reader, list, "expected a list of 1 to %d names, such as [H, C, O]", LS_MAX_TYPES);
        return;
    }

    LS_EACH_ITEM(item, list) {
        names[count] = ls_as_text(reader, item, "");
        for (size_t earlier = 0; earlier < count; earlier++)
            if (strcmp(names[earlier], names[count]) == 0)
                ls_refuse(reader, item, "'%s' is listed twice", names[count]);
        count++;
    }
    if (reader->status == LS_OK) ls_reader_keep(reader, list, ls_spec_retype(spec, names, count));
}

static ls_status take_parent(ls_reader *reader, const ls_node *node, const char *head, ls_plan *plan) {
    const ls_model_opener opener = reader->opener;
    if (!opener.open_head) return ls_fail(LS_ERR_INPUT, "no saved model can be opened here");

    ls_saved_model saved;
    LS_CHECK(opener.open_head(opener.context, node, node->text, head, &saved));
    plan->model = *saved.spec;

    const ls_mark_set *seen = &saved.history->frames;
    LS_CHECK(LS_POOL_ALLOC(reader->pool, plan->parent_frames.marks, seen->count));
    plan->parent_frames.count = seen->count;
    if (seen->count) memcpy(plan->parent_frames.marks, seen->marks, seen->count * sizeof *seen->marks);

    plan->parent = ls_pool_format(reader->pool, "%s", saved.path);
    return plan->parent ? LS_OK : LS_ERR_MEMORY;
}

void ls_read_saved_model(ls_section *model, const char *path_key, ls_plan *plan) {
    ls_reader *reader = model->reader;
    ls_model_spec *spec = &plan->model;
    ls_node *node = ls_required_key(model, path_key);
    const char *head = ls_as_text(reader, ls_key(model, "head"), NULL);
    if (!ls_as_text(reader, node, NULL)) return;

    const ls_status status = take_parent(reader, node, head, plan);
    ls_reader_keep(reader, node, status);
    if (status != LS_OK) return;

    /* What the file holds counts, and not where it is. The run's own config must find it from anywhere. */
    node->incidental = true;
    node->kind = LS_NODE_STRING;
    node->text = plan->parent;

    const char *const dtypes[] = {[LS_F32] = ls_dtype_name(LS_F32), [LS_F64] = ls_dtype_name(LS_F64)};
    spec->dtype = (ls_dtype)ls_as_choice(reader, plan->tuned_dtype, dtypes, LS_COUNT(dtypes), spec->dtype);
    if (plan->tuned_types) keep_tuned_types(reader, plan->tuned_types, spec);
    if (!spec->has_pair_cutoffs) ls_read_pair_cutoffs(reader, NULL, spec, spec->pair_cutoffs);
}

/* A number for all types, or a map with new values for some. */
static void change_values(ls_reader *reader, ls_node *node, double unset, ls_plan *plan,
                          ls_per_type *values) {
    const ls_model_spec *spec = &plan->model;
    const bool by_type = node && node->kind == LS_NODE_MAP;
    ls_per_type changed = {.count = spec->type_count};
    ls_section types = ls_section_open(reader, by_type && spec->type_count ? node : NULL);
    for (size_t type = 0; type < spec->type_count; type++) {
        const ls_node *value = by_type ? ls_key(&types, spec->type_names[type]) : node;
        changed.values[type] = value           ? ls_as_type_value(reader, value, LS_ANY_FINITE, plan)
                               : values->count ? ls_per_type_get(values, type)
                                               : unset;
    }
    ls_section_close(&types);
    *values = changed;
}

/* As in nequip, the scales and shifts stay trainable only if the modifier says so. */
static void read_scale_shift(ls_section *modifier, ls_plan *plan) {
    ls_model_spec *spec = &plan->model;
    change_values(modifier->reader, ls_key(modifier, "scales"), 1, plan, &spec->scales);
    change_values(modifier->reader, ls_key(modifier, "shifts"), 0, plan, &spec->shifts);
    spec->scales_trainable = ls_read_flag(modifier, "scales_trainable", false);
    spec->shifts_trainable = ls_read_flag(modifier, "shifts_trainable", false);
}

static void read_modifier(ls_reader *reader, ls_node *node, ls_plan *plan) {
    enum { SCALE_SHIFT, FORCES, NO_FORCES, UNKNOWN = 7 };
    static const char *const names[UNKNOWN] = {"modify_PerTypeScaleShift",       "enable_ForceStressOutput",
                                               "disable_ForceStressOutput",      "enable_OpenEquivariance",
                                               "enable_CuEquivariance",          "enable_TritonContracter",
                                               "enable_CuEquivarianceContracter"};
    ls_section modifier = ls_section_open(reader, node);
    const size_t kind = ls_as_choice(reader, ls_required_key(&modifier, "modifier"), names, UNKNOWN, UNKNOWN);

    if (kind == UNKNOWN) return;
    if (kind == SCALE_SHIFT)
        read_scale_shift(&modifier, plan);
    else
        ls_pass_over(reader, node,
                     kind <= NO_FORCES ? "forces are always computed" : "Lockstep uses its own kernels");
    ls_section_close(&modifier);
}

void ls_read_modified_model(ls_section *model, ls_plan *plan) {
    ls_reader *reader = model->reader;
    ls_read_model(reader, ls_required_key(model, "model"), plan);

    ls_node *modifiers = ls_required_key(model, "modifiers");
    if (ls_node_child(modifiers, "sole_model") && modifiers->count == 1) modifiers = modifiers->first;
    LS_EACH_ITEM(item, modifiers) read_modifier(reader, item, plan);
}
