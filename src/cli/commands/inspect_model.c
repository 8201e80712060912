#include "cli/commands/inspect_model.h"

#include <string.h>

#include "cli/json.h"
#include "cli/phrases.h"
#include "cli/terminal.h"
#include "data/json_text.h"
#include "potential/file/description.h"
#include "run/folder/folder.h"
#include "run/open_model.h"

typedef struct {
    const char *path;
    ls_origin origin;
    ls_model *model;
    const ls_model_spec *spec;
} inspection;

bool ls_is_model_path(const char *path) {
    ls_pool pool = {0};
    const bool is_model = ls_find_model(&pool, &path) == LS_OK && ls_holds_weights(path);
    ls_pool_release(&pool);
    return is_model;
}

static json_t *text_or_null(const char *text) {
    return *text ? ls_json_text(text) : json_null();
}

static ls_status print_json(const inspection *in) {
    const ls_origin *origin = &in->origin;
    const ls_history *history = ls_model_history(in->model);
    json_t *elements = json_array(), *heads = json_array(), *untrained = json_array();
    for (int element = 0; element < LS_ELEMENT_COUNT; element++)
        if (in->spec->type_of_element[element] != LS_NO_TYPE)
            json_array_append_new(elements, json_string(ls_element_symbol(element)));
    for (size_t type = 0; type < in->spec->type_count; type++)
        if (history->is_untrained[type])
            json_array_append_new(untrained, text_or_null(in->spec->type_names[type]));
    for (size_t head = 0; head < origin->head_count; head++)
        json_array_append_new(heads, text_or_null(origin->heads[head]));

    // clang-format off
    json_t *all = json_pack("{ss so sf so ss sI sI so so so so so so}",
        "architecture", ls_network_of(in->spec)->name,
        "elements", elements,
        "cutoff", in->spec->r_max,
        "energy_unit", text_or_null(in->spec->energy_unit),
        "precision", ls_dtype_name(in->spec->dtype),
        "parameters", (json_int_t)ls_parameter_count(in->model),
        "members", (json_int_t)ls_model_member_count(in->model),
        "heads", heads,
        "default_head", text_or_null(origin->default_head < origin->head_count ? origin->heads[origin->default_head] : ""),
        "format", text_or_null(origin->format),
        "origin", text_or_null(history->origin),
        "untrained_types", untrained,
        "model", ls_describe(in->spec));
    // clang-format on
    return ls_print_json(all);
}

/* Prints the text as a field, unless it is empty, and releases it. */
static void print_list(const char *label, ls_text *text) {
    if (text->length) ls_print_field(label, "%s", ls_text_string(text));
    ls_text_release(text);
}

static void print_network(const inspection *in) {
    const ls_model_spec *spec = in->spec;
    const size_t members = ls_model_member_count(in->model);
    ls_text text = {0};
    if (members > 1) ls_text_printf(&text, "a committee of %zu, each ", members);
    ls_text_printf(&text, "%s in %s, with %s, l_max %zu%s and %s", ls_network_of(spec)->title,
                   ls_dtype_name(spec->dtype), ls_counted(ls_model_spec_layers(spec), "layer").text,
                   ls_model_spec_l_max(spec), spec->zbl.units == LS_ZBL_NONE ? "" : ", ZBL",
                   ls_counted(ls_parameter_count(ls_model_member(in->model, 0)), "parameter").text);
    print_list("model", &text);
}

/* Lists them by atomic number, which is not the order of SevenNet's types. */
static void print_elements(const inspection *in) {
    ls_text known = {0}, untrained = {0};
    size_t count = 0;
    for (int element = 0; element < LS_ELEMENT_COUNT; element++) {
        const int type = in->spec->type_of_element[element];
        if (type == LS_NO_TYPE) continue;
        const bool is_untrained = ls_model_history(in->model)->is_untrained[type];
        ls_text_printf(is_untrained ? &untrained : &known, " %s", ls_element_symbol(element));
        count += !is_untrained;
    }

    ls_print_field("species", "%zu:%s%s%s", count, ls_text_string(&known),
                   untrained.length ? "; never trained on" : "", ls_text_string(&untrained));
    ls_text_release(&known);
    ls_text_release(&untrained);
}

static void print_heads(const ls_origin *origin) {
    ls_text text = {0};
    for (size_t head = 0; head < origin->head_count; head++)
        ls_text_printf(&text, "%s%s%s", head ? ", " : "", origin->heads[head],
                       head == origin->default_head && origin->head_count > 1 ? " (the default)" : "");
    if (origin->default_head == SIZE_MAX) ls_text_printf(&text, "; choose one with --head");
    print_list("heads", &text);
}

static void print_text(const inspection *in) {
    const char *first = ls_model_history(in->model)->origin;
    const bool is_descendant = *first && !ls_is_torch_file(in->path);

    ls_print_line(LS_STRONG, "%s", in->path);
    print_network(in);
    print_elements(in);
    ls_print_field("cutoff", "%g Å%s", in->spec->r_max,
                   in->spec->has_pair_cutoffs ? ", or less for some pairs" : "");
    ls_print_field("unit", "%s", in->spec->energy_unit);
    print_heads(&in->origin);
    ls_print_field("origin", "%s%s%s", in->origin.format, is_descendant ? ", which began as " : "",
                   is_descendant ? first : "");
}

ls_status ls_inspect_model(const ls_arguments *arguments) {
    ls_status status;
    ls_pool pool = {0};
    inspection in = {.path = arguments->operands[0]};
    LS_TRY(ls_find_model(&pool, &in.path));
    const ls_opening how = {.head = arguments->head, .takes_any_head = true, .origin = &in.origin};
    LS_TRY(ls_open_model_as(in.path, how, &in.model));

    in.spec = ls_model_get_spec(in.model);
    if (arguments->json)
        status = print_json(&in);
    else
        print_text(&in);
done:
    ls_model_destroy(in.model);
    ls_pool_release(&pool);
    return status;
}
