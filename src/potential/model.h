/* A potential: its parameters under nequip's names, and the working weights made from them.
 *
 * Kernels read working weights: scaled, padded, folded by atom type, tabulated. A frame's gradient comes in
 * the same form, as "derived" tensors, which a trainer sums over frames and then pulls back once a step.
 * Both directions go by groups. Different groups may be prepared, or pulled back, at the same time, each as
 * a task of a team (base/team.h), whose floating-point modes it needs and whose idle threads it uses. */
#ifndef LS_POTENTIAL_MODEL_H
#define LS_POTENTIAL_MODEL_H

#include <stdint.h>

#include "potential/file/history.h"
#include "potential/prediction.h"
#include "potential/weights/tensors.h"

typedef struct ls_model ls_model;

/* The weights start at zero, and Bessel roots, scales and shifts as the spec says. */
ls_status ls_model_create(const ls_model_spec *spec, ls_model **out);
ls_status ls_model_create_gated(const ls_model_spec *spec, ls_tensor_gate gate, ls_model **out);
void ls_model_destroy(ls_model *model);

const ls_model_spec *ls_model_get_spec(const ls_model *model);

/* A spec with several `members` gives a committee (committee.h), which every call here takes too. `make`
 * creates each member from a plain spec, which it may change. A gate is for plain models only. */
typedef ls_status (*ls_member_maker)(const void *context, size_t member, ls_model_spec *spec, ls_model **out);
ls_status ls_model_create_committee(const ls_model_spec *spec, ls_member_maker make, const void *context,
                                    ls_model **out);

/* A plain model is its own only member. */
size_t ls_model_member_count(const ls_model *model);
const ls_model *ls_model_member(const ls_model *model, size_t member);

/* Of an atom: see program/features.h. A committee has those of its first member. */
size_t ls_model_feature_count(const ls_model *model);

ls_calibration ls_model_calibration(const ls_model *model);
void ls_model_set_calibration(ls_model *model, ls_calibration calibration);

/* What it has trained on. It comes from the model's file and goes into it, and no evaluator looks at it. */
const ls_history *ls_model_history(const ls_model *model);
ls_history *ls_model_edit_history(ls_model *model);

/* The trainable tensors, in the order of nequip's parameters(). Their values may be written. */
const ls_named_array *ls_model_parameters(const ls_model *model, size_t *count);
const ls_derived_tensor *ls_model_derived(const ls_model *model, size_t *count);
const ls_weight_group *ls_model_groups(const ls_model *model, size_t *count);

/* The [inputs, outputs] matrices that lie end to end in a linear map between irreps. Others have none. */
const ls_weight_block *ls_model_blocks(const ls_model *model, size_t parameter, size_t *count);

/* Draws fresh weights from nequip's distributions. A committee's first member gets a plain model's. */
void ls_model_draw(ls_model *model, uint64_t seed);

/* Makes a group's working weights. values[k] is the group's k-th parameter, and need not be the model's own
 * copy; it must stay as it is while frames are evaluated. No evaluation may be running. */
void ls_model_prepare(ls_model *model, size_t group, const void *const *values);

/* For a group with `prepared_bytes`: what one model saves, another of its spec can load in place of
 * preparing. That one can then evaluate, but not pull the group back. */
void ls_model_save_prepared(ls_model *model, size_t group, void *bytes);
void ls_model_load_prepared(ls_model *model, size_t group, const void *bytes);

/* Prepares every group from the model's own parameters. It needs no team. */
void ls_model_prepare_all(ls_model *model);

/* Overwrites gradients[k], for the group's k-th parameter, from the summed gradients derived[k] of its k-th
 * derived tensor, where NULL stands for zeros. `values` are those last prepared. */
void ls_model_pullback(ls_model *model, size_t group, const void *const *values, const void *const *derived,
                       void *const *gradients);

/* The gradient of a self-connection is far larger than its two factors, so a trainer may take it in short
 * runs and never store it. This says whether a pullback that has some sum takes NULL for gradients[0]. */
bool ls_model_can_defer(ls_model *model, size_t group);

/* These are about that gradient, from the pullback until the group is next prepared. They read no parameter,
 * and threads may call at once. No element is larger in size than the bound, which is not finite if a factor
 * is not. Writing sets out[count] to the elements from `first` on. */
double ls_model_bound_deferred(ls_model *model, size_t group);
void ls_model_write_deferred(ls_model *model, size_t group, size_t first, size_t count, void *out);

#endif
