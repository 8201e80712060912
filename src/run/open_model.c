#include "run/open_model.h"

#include "run/weights_file.h"

ls_status ls_open_model_as(const char *path, ls_opening how, ls_model **out) {
    *out = NULL;
    if (how.spec) LS_CHECK(ls_model_spec_check(how.spec));
    if (!ls_is_checkpoint_file(path)) return ls_open_model_file(path, how, out);
    LS_CHECK(ls_take_as_own(path, how, "a checkpoint of Lockstep"));
    return ls_open_checkpoint_model(path, how.spec, out);
}

ls_status ls_open_model(const char *path, const ls_model_spec *spec, ls_model **out) {
    return ls_open_model_as(path, (ls_opening){.spec = spec}, out);
}

size_t ls_parameter_count(const ls_model *model) {
    size_t tensor_count = 0, total = 0;
    const ls_named_array *tensors = ls_model_parameters(model, &tensor_count);
    for (size_t i = 0; i < tensor_count; i++)
        total += tensors[i].count;
    return total;
}

ls_model_opener ls_parents_opener(ls_parents *parents) {
    return ls_parents_opener_with(parents, ls_open_model_as);
}
