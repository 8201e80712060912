/* lockstep import */
#include "run/open_model.h"

#include <stdio.h>
#include <string.h>

#include "base/log.h"
#include "cli/commands/commands.h"
#include "cli/commands/converted.h"
#include "potential/file/model_file.h"

static void warn_of_types_without_element(const ls_model_spec *spec) {
    const char *names[LS_MAX_TYPES];
    size_t count = 0;
    for (size_t type = 0; type < spec->type_count; type++) {
        bool has_element = false;
        for (size_t element = 0; element < LS_ELEMENT_COUNT; element++)
            has_element |= spec->type_of_element[element] == (int)type;
        if (!has_element) names[count++] = spec->type_names[type];
    }
    if (count)
        ls_log(LS_LOG_WARNING, "no element is known for %s, so no atom of a data file will have that type",
               ls_phrase_list(names, count, "or").text);
}

static ls_status change_spec(const ls_arguments *arguments, ls_model_spec *spec) {
    const char *unit = arguments->energy_unit, *precision = arguments->precision;
    if (unit && strlen(unit) >= LS_NAME_CAPACITY)
        return ls_fail(LS_ERR_INPUT, "--energy-unit is longer than %d bytes", LS_NAME_CAPACITY - 1);
    if (precision && !ls_is_among(precision, " float32 float64 "))
        return ls_fail(LS_ERR_INPUT, "--precision is '%s'; expected float32 or float64", precision);

    if (unit) snprintf(spec->energy_unit, sizeof spec->energy_unit, "%s", unit);
    if (precision) spec->dtype = strcmp(precision, "float32") == 0 ? LS_F32 : LS_F64;
    return LS_OK;
}

static ls_status change_model(const ls_arguments *arguments, ls_model **model) {
    ls_model *old = *model;
    ls_model_spec spec = *ls_model_get_spec(old);
    LS_CHECK(change_spec(arguments, &spec));
    const ls_status status = ls_model_create_like(&spec, old, model);
    ls_model_destroy(old);
    return status;
}

ls_status ls_command_import(const ls_arguments *arguments) {
    ls_status status;
    ls_model *model = NULL;
    LS_TRY(ls_check_new_file(arguments->out, arguments->operands[0]));

    /* A model of our own needs no import, but may need such a change. */
    const bool changes = arguments->energy_unit || arguments->precision;
    const ls_opening how = {.head = arguments->head};
    LS_TRY((changes ? ls_open_model_as : ls_import_model)(arguments->operands[0], how, &model));

    if (changes) LS_TRY(change_model(arguments, &model));
    LS_TRY(ls_write_converted(ls_model_save, model, arguments->out));
    warn_of_types_without_element(ls_model_get_spec(model));
done:
    ls_model_destroy(model);
    return status;
}
