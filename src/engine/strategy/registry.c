/* The presets, and those that the program has added. */
#include <pthread.h>
#include <string.h>

#include "base/text.h"
#include "engine/options.h"
#include "engine/strategy/strategy.h"

#define PRESET(preset_name, text, ...)                                                                       \
    {                                                                                                        \
        .size = sizeof(ls_strategy_options), .name = (preset_name), .description = (text),                   \
        .broadcast_buffers = true, .bucket_bytes = 4 << 20, .reduce_buffer_size = LS_BY_NODE_COUNT,          \
        __VA_ARGS__                                                                                          \
    }

/* A preset with the two variants of its name that Lightning has. */
#define FAMILY(family, text, ...)                                                                            \
    PRESET(family, text, __VA_ARGS__),                                                                       \
        PRESET(family "_find_unused_parameters_false", "The same as " family, __VA_ARGS__),                  \
        PRESET(family "_find_unused_parameters_true",                                                        \
               "As " family ", with no warning of parameters that get no gradient",                          \
               .find_unused_parameters = true, __VA_ARGS__)

static const ls_strategy_options presets[] = {
    PRESET("auto", "The fastest data-parallel strategy for the model and the launch", .automatic = true,
           .find_unused_parameters = true),
    PRESET("simple_ddp", "One flat reduction after backward", .find_unused_parameters = true),
    FAMILY("ddp", "Buckets of gradients travel while backward goes on", .overlap = true),
    FAMILY("ddp_sharded", "As ddp, and each rank keeps and updates one shard of the optimizer's state",
           .placement = LS_SHARDED, .overlap = true),
    FAMILY("ddp2", "A node's threads sum their gradients first, and then the nodes do", .overlap = true,
           .node_first = true),
    PRESET("dp", "As ddp2, on one node", .overlap = true, .node_first = true, .one_node = true),
    PRESET("pipeline", "Layers cut into stages, with copies of the pipeline in data parallel",
           .placement = LS_STAGED, .overlap = true, .find_unused_parameters = true),
};

static struct {
    pthread_mutex_t lock;
    ls_pool pool;
    ls_strategy_options *entries;
    size_t count, capacity;
} added = {.lock = PTHREAD_MUTEX_INITIALIZER};

/* Under the lock. */
static const ls_strategy_options *entry_at(size_t index) {
    if (index < LS_COUNT(presets)) return &presets[index];
    return index - LS_COUNT(presets) < added.count ? &added.entries[index - LS_COUNT(presets)] : NULL;
}

/* Under the lock. */
static const ls_strategy_options *entry_named(const char *name) {
    size_t index = 0;
    while (entry_at(index) && strcmp(entry_at(index)->name, name) != 0)
        index++;
    return entry_at(index);
}

const char *ls_strategy_name(size_t index) {
    pthread_mutex_lock(&added.lock);
    const ls_strategy_options *entry = entry_at(index);
    const char *name = entry ? entry->name : NULL;
    pthread_mutex_unlock(&added.lock);
    return name;
}

static ls_status refuse_name(const char *name) {
    ls_text names = {0};
    for (size_t i = 0; ls_strategy_name(i); i++)
        if (i >= LS_COUNT(presets) || !strstr(presets[i].name, "_find_unused"))
            ls_text_printf(&names, "%s%s", i ? ", " : "", ls_strategy_name(i));

    ls_set_error("there is no strategy '%s'; the strategies are %s", name, ls_text_string(&names));
    ls_text_release(&names);
    return LS_ERR_INPUT;
}

ls_status ls_strategy_find(const char *name, ls_strategy_options *options) {
    ls_strategy_options known = LS_STRATEGY_DEFAULTS;
    LS_CHECK(ls_options_read(&known, options, "ls_strategy_options")); /* which checks their size */

    pthread_mutex_lock(&added.lock);
    const ls_strategy_options *entry = entry_named(name ? name : "auto");
    if (entry && options) memcpy(&options->name, &entry->name, options->size - sizeof options->size);
    pthread_mutex_unlock(&added.lock);
    return entry ? LS_OK : refuse_name(name);
}

ls_status ls_strategy_read(ls_strategy_options *strategy, const ls_strategy_options *given, ls_pool *pool) {
    *strategy = (ls_strategy_options)LS_STRATEGY_DEFAULTS;
    LS_CHECK(ls_options_read(strategy, given, "ls_strategy_options"));
    if (!strategy->name || !*strategy->name) return ls_fail(LS_ERR_ARG, "a strategy needs a name");
    if (strategy->placement != LS_REPLICATED && strategy->placement != LS_SHARDED &&
        strategy->placement != LS_STAGED)
        return ls_fail(LS_ERR_ARG, "strategy %s: %d is no ls_placement", strategy->name,
                       (int)strategy->placement);
    if (strategy->node_first && strategy->placement != LS_REPLICATED)
        return ls_fail(LS_ERR_ARG, "strategy %s: node_first needs LS_REPLICATED", strategy->name);

    if (!strategy->description) strategy->description = "";
    LS_CHECK(ls_options_copy_text(pool, &strategy->name));
    return ls_options_copy_text(pool, &strategy->description);
}

/* Under the lock. */
static ls_status add_entry(const ls_strategy_options *options) {
    ls_strategy_options entry;
    LS_CHECK(ls_strategy_read(&entry, options, &added.pool));
    if (entry_named(entry.name)) return ls_fail(LS_ERR_ARG, "there is a strategy '%s' already", entry.name);

    LS_CHECK(LS_RESERVE(added.entries, added.capacity, added.count + 1));
    added.entries[added.count++] = entry;
    return LS_OK;
}

ls_status ls_strategy_register(const ls_strategy_options *options) {
    pthread_mutex_lock(&added.lock);
    const ls_status status = add_entry(options);
    pthread_mutex_unlock(&added.lock);
    return status;
}
