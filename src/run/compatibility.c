#include "run/compatibility.h"

#include <string.h>

#include "base/text.h"

/* Real classes that would change the result, by module. Each name has a space on both sides. */
static const struct {
    const char *module, *classes;
} lacked_classes[] = {
    {"allegro.", " AllegroModel AllegroEnergyModel FullAllegroModel "},
    {"nequip.model.", " PresetNequIPGNNModel FullNequIPGNNModel ZBLPairPotential ModelFromPackage "
                      "ModelFromCheckpoint modify "},
    {"nequip.nn.", " LennardJones "},
    {"nequip.data.datamodule.",
     " NequIPDataModule sGDML_CCSD_DataModule NequIP3BPADataModule rMD17DataModule"
     " MD22DataModule TM23DataModule SAMD23DataModule WaterDataModule COLLDataModule "},
    {"nequip.data.transforms.",
     " VirialToStressTransform StressSignFlipTransform AddNaNStressTransform NonPeriodicCellTransform"
     " SortedNeighborListTransform NeighborListPruneTransform DatasetIndexTransform "},
    {"nequip.data.", " DataStatisticsManager EnergyOnlyDataStatisticsManager "},
    {"nequip.train.", " MetricsManager EnergyOnlyLoss EnergyOnlyMetrics MuonWithAuxAdam ConFIGLightningModule"
                      " EMAConFIGLightningModule ScheduleFreeLightningModule "},
    {"nequip.train.callbacks.", " LossCoefficientScheduler LinearLossCoefficientScheduler SoftAdapt"
                                " TestTimeXYZFileWriter ValTimeXYZFileWriter "},
    {"torch.optim.", " SGD RAdam NAdam Adamax Adadelta Adagrad Adafactor RMSprop Rprop ASGD LBFGS Muon "},
    {"torch.optim.lr_scheduler.",
     " CosineAnnealingLR CosineAnnealingWarmRestarts LinearLR ExponentialLR StepLR MultiStepLR OneCycleLR"
     " SequentialLR ChainedScheduler ConstantLR PolynomialLR CyclicLR LambdaLR MultiplicativeLR "},
    {"lightning.pytorch.callbacks.", " StochasticWeightAveraging GradientAccumulationScheduler Timer "},
};

static bool is_lacked(const char *target) {
    const char *dot = strrchr(target, '.');
    for (size_t i = 0; dot && i < LS_COUNT(lacked_classes); i++) {
        const char *module = lacked_classes[i].module;
        if (strncmp(target, module, strlen(module)) == 0 && ls_is_among(dot + 1, lacked_classes[i].classes))
            return true;
    }
    return false;
}

/* a.b.Class is also a.b.more.Class. */
static bool names_class(const char *target, const char *class_name) {
    const char *dot = strrchr(class_name, '.');
    return strncmp(target, class_name, (size_t)(dot + 1 - class_name)) == 0 &&
           strcmp(strrchr(target, '.'), dot) == 0;
}

static void refuse_target(ls_reader *reader, const ls_node *node, const char *const *classes, size_t count) {
    const char *nearest = ls_nearest_name(node->text, classes, count);
    const ls_phrase choices = ls_phrase_list(classes, count, "or");
    const char *expected = count > 4 ? "one of those in docs/config.md" : choices.text;
    if (is_lacked(node->text))
        ls_refuse(reader, node, "%s is not supported; use %s", node->text, expected);
    else if (nearest)
        ls_refuse(reader, node, "unknown class %s; did you mean %s?", ls_node_quote(node).text, nearest);
    else
        ls_refuse(reader, node, "unknown class %s; expected %s", ls_node_quote(node).text, expected);
}

size_t ls_read_target(ls_section *section, const char *const *classes, size_t count) {
    const ls_node *node = ls_key(section, "_target_");
    if (node) {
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
    if (strcmp(harmless, LS_ANY_VALUE) == 0) return true;
    if (node->kind == LS_NODE_BOOL) return strcmp(harmless, node->integer ? "true" : "false") == 0;
    /* To Lightning a limit of 1.0 is everything, but a limit of 1 is one batch. */
    if (node->kind == LS_NODE_FLOAT && ls_scalar_kind(harmless) == LS_NODE_FLOAT)
        return node->number == strtod(harmless, NULL);
    return strcmp(harmless, node->text) == 0;
}

void ls_pass_over(ls_reader *reader, ls_node *node, const char *instead) {
    node->incidental = true;
    ls_remark_on(reader, LS_LOG_NOTICE, node, instead);
}

void ls_read_lacked(ls_section *section, const ls_lacked_key *keys, size_t count) {
    for (const ls_lacked_key *lacked = keys; lacked < keys + count; lacked++) {
        ls_node *node = ls_incidental_key(section, lacked->key);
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
