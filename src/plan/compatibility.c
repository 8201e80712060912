#include "plan/compatibility.h"

#include <string.h>

#include "base/text.h"
#include "config/inline.h"

/* Classes of the other programs that would change the result. Each name has a space on both sides. The
 * table is consulted only for a class that its section does not take. If a row has no advice, the
 * section's own classes are offered. */
static const struct lacked_class {
    const char *package, *classes, *advice;
} lacked_classes[] = {
    {"allegro", " AllegroEnergyModel FullAllegroEnergyModel ", "use allegro.model.AllegroModel"},
    {"nequip", " ZBLPairPotential LennardJones ", "use a network with nequip.nn.pair_potential.ZBL"},
    {"nequip", " NequIPGNNEnergyModel FullNequIPGNNEnergyModel ", "use nequip.model.NequIPGNNModel"},
    {"nequip", " RandomSplitAndIndexDataset ", "use data.split_dataset"},
    {"torch", " Subset ", "use nequip.data.dataset.SubsetByRandomSlice, or data.split_dataset"},
    {"nequip", " HDF5Dataset EMTTestDataset LMDBTestDataset ",
     "write the frames to an extended XYZ file, and use nequip.data.dataset.ASEDataset"},
    {"nequip", " DatasetIndexTransform ", "remove it: no model here takes a data set's index"},
    {"nequip", " DataStatisticsManager ", "use nequip.data.CommonDataStatisticsManager"},
    {"nequip", " MappedFieldModifier ", "name the field itself, and rename labels with data.key_mapping"},
    {"nequip", " ConFIGLightningModule EMAConFIGLightningModule ScheduleFreeLightningModule ", NULL},
    {"nequip", " SoftAdapt ", "use nequip.train.callbacks.LossCoefficientScheduler"},
    {"torch", " NAdam Adamax Adadelta Adagrad Adafactor RMSprop Rprop ASGD LBFGS Muon ", NULL},
    {"torch", " ChainedScheduler PolynomialLR CyclicLR LambdaLR MultiplicativeLR ", NULL},
    {"lightning", " StochasticWeightAveraging WeightAveraging EMAWeightAveraging ",
     "use nequip.train.EMALightningModule"},
    {"lightning", " GradientAccumulationScheduler ", "use trainer.accumulate_grad_batches"},
    {"lightning", " BatchSizeFinder LearningRateFinder ", "give the batch and the learning rate yourself"},
    {"lightning", " BackboneFinetuning ", "use lockstep.freeze"},
    {"lightning", " ModelPruning LambdaCallback SpikeDetection ", "remove it"},
    {"lightning", " OnExceptionCheckpoint ", "remove it: a run that fails keeps its last checkpoint"},
    {"lightning", " SingleDeviceStrategy FSDPStrategy DeepSpeedStrategy ModelParallelStrategy XLAStrategy ",
     "name a strategy that `lockstep strategies` lists"},
    {"lightning", " Timer ", "use trainer.max_time"},
};

/* Lightning is also published as pytorch_lightning. */
static bool same_package(const char *target, const char *class_name) {
    static const char OLDER_PREFIX[] = "pytorch_";
    if (ls_starts_with(target, "pytorch_lightning.")) target += strlen(OLDER_PREFIX);
    const size_t length = strcspn(class_name, ".");
    return strncmp(target, class_name, length) == 0 && target[length] == '.';
}

static const struct lacked_class *find_lacked(const char *target) {
    for (const struct lacked_class *c = lacked_classes; c < lacked_classes + LS_COUNT(lacked_classes); c++)
        if (same_package(target, c->package) && ls_is_among(strrchr(target, '.') + 1, c->classes)) return c;
    return NULL;
}

/* A package offers one class under several module paths. */
static bool names_class(const char *target, const char *class_name) {
    return same_package(target, class_name) && strcmp(strrchr(target, '.'), strrchr(class_name, '.')) == 0;
}

static void refuse_target(ls_reader *reader, const ls_node *node, const char *const *classes, size_t count) {
    const char *nearest = ls_nearest_name(node->text, classes, count);
    const ls_phrase choices = ls_phrase_list(classes, count, "or");
    const char *expected = count > 4 ? "one of those in docs/config.md" : choices.text;
    const struct lacked_class *lacked = find_lacked(node->text);

    if (lacked && lacked->advice)
        ls_refuse(reader, node, "%s is not supported; %s", node->text, lacked->advice);
    else if (lacked)
        ls_refuse(reader, node, "%s is not supported; use %s", node->text, expected);
    else if (nearest)
        ls_refuse(reader, node, "unknown class %s; did you mean %s?", ls_node_quote(node).text, nearest);
    else
        ls_refuse(reader, node, "unknown class %s; expected %s", ls_node_quote(node).text, expected);
}

size_t ls_read_target(ls_section *section, const char *const *classes, size_t count) {
    static const ls_lacked_key hydra_keys[] = {
        {"_convert_", LS_ANY_VALUE, NULL}, {"_recursive_", LS_ANY_VALUE, NULL}, {"_partial_", "false", NULL}};
    const ls_node *node = ls_key(section, "_target_");
    if (node) {
        for (size_t i = 0; i < LS_COUNT(hydra_keys); i++)
            if (ls_node_child(section->map, hydra_keys[i].key)) ls_read_lacked(section, &hydra_keys[i], 1);
        for (size_t i = 0; i < count; i++)
            if (names_class(node->text, classes[i])) return i;
        refuse_target(section->reader, node, classes, count);
    } else if (section->map) {
        ls_refuse(section->reader, section->map, "the key '_target_' is missing; it names a class such as %s",
                  classes[0]);
    }

    section->map = NULL;
    return 0;
}

void ls_expect_target(ls_section *section, const char *class_name) {
    ls_read_target(section, &class_name, 1);
}

static bool is_harmless(const ls_node *node, const char *harmless) {
    if (ls_node_is_container(node) && node->count == 0) return true;
    if (!harmless) return false;
    if (strcmp(harmless, LS_ANY_VALUE) == 0 || strcmp(harmless, node->text) == 0) return true;
    /* To Lightning a limit of 1.0 is everything, but a limit of 1 is one batch. */
    if (strcmp(harmless, "1.0") == 0 && node->kind == LS_NODE_INT) return false;

    ls_tree tree = {0};
    ls_node *values = NULL;
    const bool same = ls_inline_values(&tree, node->place, harmless, &values) == LS_OK && values->first &&
                      ls_node_equal(node, values->first);
    ls_pool_release(&tree.pool);
    return same;
}

void ls_pass_over(ls_reader *reader, ls_node *node, const char *instead) {
    node->incidental = true;
    node->is_unused |= ls_node_is_container(node); /* a single value was judged before it was passed over */
    ls_remark_on(reader, LS_LOG_NOTICE, node, instead);
}

void ls_read_lacked(ls_section *section, const ls_lacked_key *keys, size_t count) {
    for (const ls_lacked_key *lacked = keys; lacked < keys + count; lacked++) {
        ls_node *node = ls_incidental_key(section, lacked->key);
        if (node && (lacked->instead || (lacked->harmless && strcmp(lacked->harmless, LS_ANY_VALUE) == 0)))
            node->is_unused = true;

        if (!node || is_harmless(node, lacked->harmless)) continue;
        if (lacked->instead)
            ls_pass_over(section->reader, node, lacked->instead);
        else if (lacked->harmless)
            ls_refuse(section->reader, node, "%s is not supported; only %s is", ls_node_quote(node).text,
                      lacked->harmless);
        else
            ls_refuse(section->reader, node, "this key is not supported");
    }
}
