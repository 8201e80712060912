#include "config/resolvers.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "config/inline.h"

static ls_status make_string(const ls_resolver_call *call, const char *text, ls_node **out) {
    return ls_node_scalar(call->tree, call->site->place, text, strlen(text), true, out);
}

static ls_status make_integer(const ls_resolver_call *call, int64_t value, ls_node **out) {
    char digits[24];
    const int length = snprintf(digits, sizeof digits, "%" PRId64, value);
    return ls_node_scalar(call->tree, call->site->place, digits, (size_t)length, false, out);
}

/* Reads two whole numbers. Digits in a string count too, since oc.env gives strings. */
static ls_status read_operands(const ls_resolver_call *call, int64_t operands[2]) {
    LS_EACH_CHILD(argument, call->arguments) {
        if (ls_scalar_kind(argument->text) != LS_NODE_INT || argument->kind == LS_NODE_FLOAT)
            return ls_fail_on(call->site, "int_div and int_mul take whole numbers, not %s",
                              ls_node_quote(argument).text);
        *operands++ = argument->kind == LS_NODE_INT ? argument->integer : strtoll(argument->text, NULL, 10);
    }
    return LS_OK;
}

static ls_status int_div(const ls_resolver_call *call, ls_node **out) {
    int64_t x[2] = {0};
    LS_CHECK(read_operands(call, x));
    if (x[1] <= 0 || x[0] % x[1])
        return ls_fail_on(call->site, "int_div: %" PRId64 " is not a positive divisor of %" PRId64, x[1],
                          x[0]);
    return make_integer(call, x[0] / x[1], out);
}

static ls_status int_mul(const ls_resolver_call *call, ls_node **out) {
    int64_t x[2] = {0}, product = 0;
    LS_CHECK(read_operands(call, x));
    if (__builtin_mul_overflow(x[0], x[1], &product))
        return ls_fail_on(call->site, "int_mul: the product is too large");
    return make_integer(call, product, out);
}

/* Makes a map whose keys are a list's items. Every value is the second argument, or the item itself if
 * there is none. */
static ls_status list_to_dict(const ls_resolver_call *call, ls_node **out) {
    const ls_node *list = call->arguments->first;
    if (list->kind != LS_NODE_LIST)
        return ls_fail_on(call->site, "expected a list to make a map of, not %s", ls_node_quote(list).text);

    LS_CHECK(ls_node_create(call->tree, LS_NODE_MAP, call->site->place, out));
    LS_EACH_CHILD(item, list) {
        ls_node *copy = NULL;
        LS_CHECK(ls_node_copy(call->tree, list->next ? list->next : item, &copy));
        LS_CHECK(ls_node_append(*out, item->text, copy));
    }
    return LS_OK;
}

static ls_status concat_lists(const ls_resolver_call *call, ls_node **out) {
    LS_CHECK(ls_node_create(call->tree, LS_NODE_LIST, call->site->place, out));
    LS_EACH_CHILD(list, call->arguments) {
        if (list->kind != LS_NODE_LIST)
            return ls_fail_on(call->site, "concat_lists takes lists, not %s", ls_node_quote(list).text);
        LS_EACH_CHILD(item, list) {
            ls_node *copy = NULL;
            LS_CHECK(ls_node_copy(call->tree, item, &copy));
            LS_CHECK(ls_node_append(*out, NULL, copy));
        }
    }
    return LS_OK;
}

static ls_status decode(const ls_resolver_call *call, ls_node **out) {
    const ls_node *argument = call->arguments->first;
    ls_node *values = NULL;
    LS_CHECK(ls_inline_values(call->tree, call->site->place, argument->text, &values));
    return ls_node_copy(call->tree, values->count == 1 ? values->first : argument, out);
}

static ls_status format_start(const ls_resolver_call *call, ls_node **out) {
    char text[256] = "";
    struct tm parts;
    if (!localtime_r(&call->late.start, &parts) ||
        !strftime(text, sizeof text, call->arguments->first->text, &parts))
        return ls_fail_on(call->site, "expected a short format for the time, such as %%Y-%%m-%%d");
    return make_string(call, text, out);
}

static ls_status config_name(const ls_resolver_call *call, ls_node **out) {
    const char *path = call->late.config_path;
    if (!path) return LS_OK;

    const char *name = strrchr(path, '/') ? strrchr(path, '/') + 1 : path, *dot = strrchr(name, '.');
    return ls_node_scalar(call->tree, call->site->place, name, dot ? (size_t)(dot - name) : strlen(name),
                          true, out);
}

static ls_status environment_variable(const ls_resolver_call *call, ls_node **out) {
    const ls_node *name = call->arguments->first, *fallback = name->next;
    const char *value = getenv(name->text);
    if (value) return make_string(call, value, out);

    if (!fallback && call->late.tolerates_unset) return LS_OK;
    if (!fallback) return ls_fail_on(call->site, "the environment variable %s is not set", name->text);
    return ls_node_copy(call->tree, fallback, out);
}

static ls_status hydra_setting(const ls_resolver_call *call, ls_node **out) {
    const char *name = call->arguments->first->text;
    if (strcmp(name, "runtime.output_dir") == 0 || strcmp(name, "run.dir") == 0)
        return call->late.output_folder ? make_string(call, call->late.output_folder, out) : LS_OK;
    if (strcmp(name, "job.name") == 0) return make_string(call, "train", out);
    if (strcmp(name, "job.config_name") == 0) return config_name(call, out);
    if (strcmp(name, "runtime.cwd") != 0)
        return ls_fail_on(
            call->site,
            "${hydra:%s} is not supported; runtime.output_dir, runtime.cwd, job.name and job.config_name are",
            name);

    char folder[PATH_MAX];
    if (!getcwd(folder, sizeof folder)) return ls_fail_on(call->site, "the working directory has no name");
    return make_string(call, folder, out);
}

static ls_status data_statistic(const ls_resolver_call *call, ls_node **out) {
    const ls_node *statistics = call->late.statistics;
    if (!statistics) return LS_OK;

    const char *name = call->arguments->first->text;
    const ls_node *value = ls_node_child(statistics, name);
    if (!value)
        return ls_fail_on(call->site, "the training data has no statistic '%s'%s", name,
                          ls_node_suggest(statistics, name).text);
    return ls_node_copy(call->tree, value, out);
}

static ls_status saved_value(const ls_resolver_call *call, ls_saved_value value, ls_node **out) {
    const ls_node *path = call->arguments->first, *model = path->next;
    if (model && model->kind != LS_NODE_NULL && strcmp(model->text, "sole_model") != 0)
        return ls_fail_on(call->site, "a file can hold only sole_model, not %s", ls_node_quote(model).text);

    if (!call->late.saved_value) return LS_OK;
    return call->late.saved_value(call->late.context, call->tree, call->site, path->text, value, out);
}

static ls_status saved_type_names(const ls_resolver_call *call, ls_node **out) {
    return saved_value(call, LS_SAVED_TYPE_NAMES, out);
}

static ls_status saved_cutoff(const ls_resolver_call *call, ls_node **out) {
    return saved_value(call, LS_SAVED_CUTOFF, out);
}

static const struct resolver {
    const char *name;
    size_t fewest, most; /* arguments */
    ls_status (*apply)(const ls_resolver_call *call, ls_node **out);
} resolvers[] = {
    {"training_data_stats", 1, 1, data_statistic},
    {"hydra", 1, 1, hydra_setting},
    {"oc.env", 1, 2, environment_variable},
    {"int_div", 2, 2, int_div},
    {"int_mul", 2, 2, int_mul},
    {"list_to_identity_dict", 1, 1, list_to_dict},
    {"list_to_constant_dict", 2, 2, list_to_dict},
    {"concat_lists", 2, 2, concat_lists},
    {"oc.decode", 1, 1, decode},
    {"now", 1, 1, format_start},
    {"type_names_from_package", 1, 1, saved_type_names},
    {"cutoff_radius_from_package", 1, 2, saved_cutoff},
};

static ls_status fail_unknown(const char *name, const ls_node *site) {
    if (strcmp(name, "big_dataset_stats") == 0)
        return ls_fail_on(site, "%s is not supported: use ${training_data_stats:NAME}", name);

    const char *known[LS_COUNT(resolvers)];
    for (size_t i = 0; i < LS_COUNT(resolvers); i++)
        known[i] = resolvers[i].name;
    return ls_fail_on(site, "the resolver '%s' is not supported; there are %s", name,
                      ls_phrase_list(known, LS_COUNT(known), "and").text);
}

ls_status ls_resolver_apply(const char *name, const ls_resolver_call *call, ls_node **out) {
    *out = NULL;
    for (const struct resolver *r = resolvers; r < resolvers + LS_COUNT(resolvers); r++) {
        if (strcmp(r->name, name) != 0) continue;

        const size_t count = call->arguments->count;
        if (count < r->fewest || count > r->most)
            return ls_fail_on(call->site, "%s cannot take %zu argument%s", name, count,
                              count == 1 ? "" : "s");

        LS_EACH_CHILD(argument, call->arguments) {
            if (argument->kind == LS_NODE_PENDING) return LS_OK;
        }
        return r->apply(call, out);
    }
    return fail_unknown(name, call->site);
}
