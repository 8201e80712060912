#include "cli/reading.h"

#include "base/text.h"

ls_status ls_take_reading_flags(const ls_arguments *arguments, ls_pool *pool, ls_read_options *options) {
    options->mending = arguments->mending;
    options->elements = arguments->elements;
    return arguments->keys ? ls_label_keys_parse(arguments->keys, pool, &options->keys) : LS_OK;
}

ls_status ls_add_label_overrides(const ls_arguments *arguments, ls_pool *pool, ls_config_request *config) {
    const char **overrides;
    size_t count = 0;
    LS_CHECK(LS_POOL_ALLOC(pool, overrides, config->override_count + LS_MEND_COUNT + 3));
    for (; count < config->override_count; count++)
        overrides[count] = config->overrides[count];

    for (ls_mend mend = 0; mend < LS_MEND_COUNT; mend++) {
        const char *value = ls_mending_value(&arguments->mending, mend),
                   *quote = mend <= LS_STRESS_ORDER ? "'" : "";
        if (!value) continue;
        overrides[count] =
            ls_pool_format(pool, "lockstep.%s=%s%s%s", ls_mend_keys[mend], quote, value, quote);
        if (!overrides[count++]) return LS_ERR_MEMORY;
    }
    if (arguments->shift_files) overrides[count++] = "lockstep.shift_files=true";
    if (arguments->trust_labels) overrides[count++] = "lockstep.trust_labels=true";
    if (arguments->committee) {
        overrides[count] = ls_pool_format(pool, "lockstep.committee=%zu", arguments->committee);
        if (!overrides[count++]) return LS_ERR_MEMORY;
    }

    config->overrides = overrides;
    config->override_count = count;
    return LS_OK;
}

ls_status ls_add_path_override(const char *key, const char *path, ls_pool *pool, ls_config_request *config) {
    if (!path) return LS_OK;
    const char **overrides;
    LS_CHECK(LS_POOL_ALLOC(pool, overrides, config->override_count + 1));
    for (size_t i = 0; i < config->override_count; i++)
        overrides[i] = config->overrides[i];

    ls_text quoted = {0};
    for (const char *at = path; *at; at++)
        ls_text_printf(&quoted, "%s%c", *at == '\'' || ls_starts_with(at, "${") ? "\\" : "", *at);
    const char *override = ls_pool_format(pool, "%s='%s'", key, ls_text_string(&quoted));
    const ls_status status = override ? ls_text_status(&quoted) : LS_ERR_MEMORY;
    ls_text_release(&quoted);

    overrides[config->override_count++] = override;
    config->overrides = overrides;
    return status;
}
