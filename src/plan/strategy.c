/* The keys strategy, precision and plugins of the `trainer` section. */
#include <math.h>
#include <string.h>

#include "plan/sections.h"

/* Lightning's names for ddp in processes that it starts in other ways. */
static const char *const other_launches[] = {"ddp_spawn", "ddp_fork", "ddp_notebook"};

/* The arguments of DDPStrategy, and of torch's wrapper, that only say how torch goes about it. */
static const char *const torch_details[] = {
    "process_group_backend", "timeout",    "start_method",        "gradient_as_bucket_view",
    "static_graph",          "init_sync",  "cluster_environment", "checkpoint_io",
    "parallel_devices",      "accelerator"};

ls_status ls_check_strategy(const char *name) {
    ls_strategy_options strategy = LS_STRATEGY_DEFAULTS;
    LS_CHECK(ls_strategy_find(name, &strategy));
    if (strategy.placement != LS_STAGED) return LS_OK;
    return ls_fail(
        LS_ERR_INPUT,
        "strategy %s is for a list of layers, which a potential is not: its forces need passes back and "
        "forth through all of it. Use ddp_sharded to save memory",
        name);
}

static void read_name(ls_reader *reader, ls_node *node, ls_engine_options *engine) {
    engine->strategy = ls_as_text(reader, node, "auto");
    for (size_t i = 0; i < LS_COUNT(other_launches); i++) {
        const size_t length = strlen(other_launches[i]);
        if (strncmp(engine->strategy, other_launches[i], length) != 0) continue;
        const char *name = ls_pool_format(reader->pool, "ddp%s", engine->strategy + length);
        if (!name || ls_strategy_find(name, NULL) != LS_OK) continue;
        engine->strategy = name;
        ls_pass_over(reader, node, "it runs as ddp, on the ranks that --ranks or the job's launcher starts");
    }
    ls_reader_keep(reader, node, ls_check_strategy(engine->strategy));
}

static void read_class(ls_reader *reader, ls_node *node, ls_engine_options *engine) {
    static const char *const classes[] = {
        "nequip.train.SimpleDDPStrategy", "lightning.pytorch.strategies.DDPStrategy",
        "lockstep.lightning.LockstepSimpleStrategy", "lockstep.lightning.LockstepDDPStrategy",
        "lockstep.lightning.LockstepShardedStrategy"};
    static const char *const names[LS_COUNT(classes)] = {"simple_ddp", "ddp", "simple_ddp", "ddp",
                                                         "ddp_sharded"};

    ls_section section = ls_section_open(reader, node);
    engine->strategy = names[ls_read_target(&section, classes, LS_COUNT(classes))];
    ls_strategy_options *strategy = ls_reader_alloc(reader, 1, sizeof *strategy);
    if (!strategy) return;
    strategy->size = sizeof *strategy;
    ls_reader_keep(reader, node, ls_strategy_find(engine->strategy, strategy));
    engine->strategy_options = strategy;

    const double megabytes =
        ls_read_number(&section, "bucket_cap_mb", LS_NOT_NEGATIVE, (double)strategy->bucket_bytes / 0x1p20);
    strategy->bucket_bytes = (size_t)fmin(megabytes * 0x1p20, 0x1p60);
    strategy->find_unused_parameters =
        ls_read_flag(&section, "find_unused_parameters", strategy->find_unused_parameters);
    strategy->broadcast_buffers = ls_read_flag(&section, "broadcast_buffers", strategy->broadcast_buffers);

    for (size_t i = 0; i < LS_COUNT(torch_details); i++) {
        ls_node *detail = ls_key(&section, torch_details[i]);
        if (detail)
            ls_pass_over(reader, detail, "has no effect: it tunes torch's own way of exchanging gradients");
    }
    ls_section_close(&section);
}

void ls_read_strategy(ls_reader *reader, ls_node *node, ls_engine_options *engine) {
    if (node && node->kind == LS_NODE_MAP)
        read_class(reader, node, engine);
    else if (node)
        read_name(reader, node, engine);
}

void ls_read_precision(ls_reader *reader, ls_node *node, ls_dtype model_dtype) {
    /* Lightning's default leaves the model as it is. */
    if (!node || ls_is_among(node->text, " 32 32-true ")) return;
    if (model_dtype == LS_F64 && ls_is_among(node->text, " 64 64-true ")) return;

    if (ls_is_among(node->text, " 16 16-mixed 16-true bf16 bf16-mixed bf16-true "))
        ls_pass_over(reader, node,
                     model_dtype == LS_F64
                         ? "the model trains in its model_dtype, float64, and never in 16 bits"
                         : "the model trains in its model_dtype, float32, and never in 16 bits");
    else
        ls_refuse(reader, node, "cannot be set to %s: the model's model_dtype decides the precision",
                  ls_node_quote(node).text);
}

void ls_read_plugins(ls_reader *reader, ls_node *node) {
    static const char harmless[] =
        " LightningEnvironment SLURMEnvironment TorchElasticEnvironment MPIEnvironment LSFEnvironment "
        "KubeflowEnvironment TorchCheckpointIO AsyncCheckpointIO ";
    LS_EACH_ITEM(item, node) {
        const ls_node *target = ls_node_child(item, "_target_");
        const char *dot = target ? strrchr(target->text, '.') : NULL;
        if (dot && ls_is_among(dot + 1, harmless))
            ls_pass_over(reader, item, "Lockstep finds its ranks and writes its checkpoints in its own way");
        else
            ls_refuse(reader, item,
                      "this plugin is not supported; only Lightning's cluster environments and checkpoint "
                      "writers are passed over");
    }
}
