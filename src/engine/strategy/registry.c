#include <string.h>

#include "base/text.h"
#include "engine/strategy/strategy.h"

static const struct {
    const char *name;
    const ls_strategy_ops *ops;
} registry[] = {
    {"auto", &ls_simple_ddp},
    {"simple_ddp", &ls_simple_ddp},
};

ls_status ls_strategy_find_ops(const char *name, const ls_strategy_ops **ops) {
    for (size_t i = 0; i < LS_COUNT(registry); i++) {
        *ops = registry[i].ops;
        if (strcmp(name ? name : "auto", registry[i].name) == 0) return LS_OK;
    }
    *ops = NULL;
    ls_text names = {0};
    for (size_t i = 0; i < LS_COUNT(registry); i++)
        ls_text_printf(&names, "%s%s", i ? ", " : "", registry[i].name);
    ls_set_error("there is no strategy '%s'; the strategies are %s", name, ls_text_string(&names));
    ls_text_release(&names);
    return LS_ERR_INPUT;
}

ls_status ls_strategy_check(const char *name) {
    const ls_strategy_ops *ops;
    return ls_strategy_find_ops(name, &ops);
}
