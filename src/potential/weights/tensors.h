/* How a model describes its tensors to a trainer. model.h explains them. */
#ifndef LS_POTENTIAL_WEIGHTS_TENSORS_H
#define LS_POTENTIAL_WEIGHTS_TENSORS_H

#include "base/safetensors.h"
#include "potential/spec.h"

typedef struct {
    const char *name;
    ls_dtype dtype;
    size_t count;
} ls_derived_tensor;

enum { LS_MAX_GROUP_PARAMETERS = 2 * LS_MAX_HIDDEN_LAYERS };

/* Each derived tensor is in one group. A parameter may be in several (the type embedding and the Bessel roots
 * are), and then its gradient is the sum of theirs. */
typedef struct {
    size_t parameter_count, parameters[LS_MAX_GROUP_PARAMETERS];
    size_t first_derived, derived_count;
    size_t prepared_bytes; /* the most that ls_model_save_prepared() writes; 0 if preparing is as quick */
} ls_weight_group;

typedef struct {
    size_t inputs, outputs;
} ls_weight_block;

/* May turn a tensor down before it has memory, so that a small file cannot claim a huge model. */
typedef struct {
    ls_status (*check)(const void *context, const ls_named_array *tensor); /* or NULL */
    const void *context;
} ls_tensor_gate;

#endif
