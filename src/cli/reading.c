#include "cli/reading.h"

ls_status ls_take_reading_flags(const ls_arguments *arguments, ls_pool *pool, ls_read_options *options) {
    options->mending = arguments->mending;
    return arguments->keys ? ls_label_keys_parse(arguments->keys, pool, &options->keys) : LS_OK;
}

ls_status ls_add_label_overrides(const ls_arguments *arguments, ls_pool *pool, ls_config_request *config) {
    const char **overrides;
    size_t count = 0;
    LS_CHECK(LS_POOL_ALLOC(pool, overrides, config->override_count + LS_MEND_COUNT + 2));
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

    config->overrides = overrides;
    config->override_count = count;
    return LS_OK;
}
