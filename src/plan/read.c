/* The top level of a config, and the keys of the `lockstep` section that no other file reads. */
#include "plan/read.h"

#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "plan/sections.h"
#include "potential/file/description.h"

static void read_stages(ls_reader *reader, ls_node *node, ls_plan *plan) {
    plan->stages = ls_reader_alloc(reader, ls_item_count(node), sizeof *plan->stages);
    if (!plan->stages) return;

    LS_EACH_ITEM(item, node) {
        const ls_stage stage =
            (ls_stage)ls_as_choice(reader, item, ls_stage_names, LS_STAGE_COUNT, LS_STAGE_TEST);
        if (stage == LS_STAGE_TRAIN && plan->runs[stage]) ls_refuse(reader, item, "train can run only once");
        plan->runs[stage] = true;
        plan->stages[plan->stage_count++] = stage;
    }
    if (node && !plan->stage_count) ls_refuse(reader, node, "expected some stages, such as [train, test]");
}

static void check_sets(ls_reader *reader, const ls_node *run, const ls_plan *plan) {
    if (reader->status != LS_OK) return;
    for (size_t stage = 0; stage < LS_STAGE_COUNT; stage++) {
        const char *name = ls_stage_names[stage];
        if (plan->runs[stage] && !plan->set_counts[stage])
            ls_refuse(reader, run,
                      "the stage '%s' has no data: set data.%s_file_path or data.split_dataset.%s", name,
                      name, name);
    }

    if (plan->pending_statistic && !plan->set_counts[LS_STAGE_TRAIN])
        ls_refuse(reader, plan->pending_statistic, "%s needs a training set", plan->pending_statistic->text);
    if (plan->set_counts[LS_STAGE_TEST] && !plan->runs[LS_STAGE_TEST])
        ls_remark_on(reader, LS_LOG_NOTICE, run, "has no `test` stage, so the test data is not used");
}

static void check_tuning(ls_reader *reader, const ls_plan *plan) {
    const ls_node *node = plan->tuned_types ? plan->tuned_types : plan->tuned_dtype;
    if (node && !plan->parent)
        ls_refuse_mismatch(reader, node, "needs a model that is a ModelFromPackage or a ModelFromCheckpoint");
}

static void read_energy_unit(ls_section *own, ls_plan *plan) {
    /* A parent's unit is copied first, since it lies where the result goes. */
    char usual[LS_NAME_CAPACITY];
    snprintf(usual, sizeof usual, "%s",
             plan->parent ? plan->model.energy_unit : ls_usual_energy_unit(&plan->model));
    const char *fallback = plan->data_energy_unit ? plan->data_energy_unit : usual;

    ls_node *node = ls_key(own, "energy_unit");
    const char *unit = ls_as_text(own->reader, node, fallback);
    ls_mark_default(node, strcmp(unit, fallback) == 0);
    if (strlen(unit) >= LS_NAME_CAPACITY)
        ls_refuse(own->reader, node, "is longer than %d bytes", LS_NAME_CAPACITY - 1);
    snprintf(plan->model.energy_unit, LS_NAME_CAPACITY, "%s", unit);
}

static void read_own_keys(ls_section *own, ls_plan *plan) {
    static const char *const splits[] = {"random", "hash"}, *const held_out[] = {"any", "fair"};
    ls_reader *reader = own->reader;
    ls_read_given_atoms(own, plan);
    ls_read_frame_weights(own, plan);
    ls_read_reading_keys(own, plan);
    ls_read_own_checkpoint_keys(own, plan);

    plan->splits_by_hash = ls_read_choice(own, "split", splits, LS_COUNT(splits), 0) == 1;
    plan->holds_out_fairly = ls_read_choice(own, "hold_out", held_out, LS_COUNT(held_out), 0) == 1;
    plan->has_global_batch = ls_key(own, "global_batch") != NULL;
    plan->training.global_batch =
        ls_read_count(own, "global_batch", 1, LS_LARGEST_COUNT, plan->batch_size * plan->configured_ranks);

    read_energy_unit(own, plan);
    plan->model.members =
        ls_as_count(reader, ls_key(own, "committee"), 1, LS_MAX_MEMBERS, plan->model.members);
    plan->frozen = ls_key(own, "freeze");
    LS_EACH_ITEM(pattern, plan->frozen) ls_as_text(reader, pattern, NULL);
    ls_section_close(own);
}

static void read_hydra(ls_reader *reader, ls_node *node, ls_plan *plan) {
    static const char UNUSED[] = "of Hydra's settings only hydra.run.dir is used";
    static const ls_lacked_key lacked[] = {
        {"job", NULL, UNUSED},        {"job_logging", NULL, UNUSED},   {"hydra_logging", NULL, UNUSED},
        {"verbose", NULL, UNUSED},    {"output_subdir", NULL, UNUSED}, {"sweep", NULL, UNUSED},
        {"searchpath", NULL, UNUSED}, {"mode", "RUN", NULL},           {"sweeper", NULL, NULL}};

    ls_section hydra = ls_section_open(reader, node);
    ls_section run = ls_section_open(reader, ls_key(&hydra, "run"));
    plan->folder = ls_as_text(reader, ls_key(&run, "dir"), NULL);
    ls_section_close(&run);
    ls_read_lacked(&hydra, lacked, LS_COUNT(lacked));
    ls_section_close(&hydra);
}

static void read_lacked_sections(ls_section *top) {
    static const ls_lacked_key lacked[] = {{"global_options", NULL, "has no effect, here or in nequip"}};
    ls_read_lacked(top, lacked, LS_COUNT(lacked));
    const ls_node *defaults = ls_key(top, "defaults");
    if (defaults)
        ls_refuse(top->reader, defaults, "including other files takes a config file, or +FOLDER=NAME");
}

/* Any other key is a variable of the user's, which matters only through what refers to it. */
static void read_variables(ls_section *top) {
    LS_EACH_CHILD(entry, top->map) {
        if (ls_section_knows(top, entry->key)) continue;
        entry->incidental = entry->is_unused = true;
        if (entry->referenced) continue;

        const char *nearest = ls_nearest_name(entry->key, top->known, top->known_count);
        if (ls_section_misses(top, nearest)) ls_section_refuse_key(top, entry);
        char text[128] = "nothing refers to this key, so it has no effect";
        if (nearest)
            snprintf(text + strlen(text), sizeof text - strlen(text), "; did you mean '%s'?", nearest);
        ls_remark_on(top->reader, LS_LOG_WARNING, entry, text);
    }
}

ls_status ls_plan_read(ls_pool *pool, ls_node *root, ls_model_opener opener, ls_plan **out) {
    LS_CHECK(LS_POOL_ALLOC(pool, *out, 1));
    ls_plan *plan = *out;
    plan->root = root;
    plan->engine = (ls_engine_options)LS_ENGINE_DEFAULTS;
    plan->training = (ls_trainer_options)LS_TRAINER_DEFAULTS;

    ls_reader reader = {.pool = pool, .opener = opener};
    ls_section top = ls_section_open(&reader, root);
    ls_node *run = ls_required_key(&top, "run"), *data = ls_required_key(&top, "data");
    ls_node *trainer = ls_required_key(&top, "trainer"), *module = ls_required_key(&top, "training_module");
    read_lacked_sections(&top);
    read_stages(&reader, run, plan);

    /* The order matters, since each section is checked against those before it. */
    ls_section own = ls_section_open(&reader, ls_key(&top, "lockstep"));
    ls_read_shift_source(&own, plan);
    ls_read_tuning_keys(&own, plan);
    ls_read_module(&reader, module, plan);
    check_tuning(&reader, plan);
    ls_read_data(&reader, data, plan);
    ls_read_trainer(&reader, trainer, plan);
    ls_check_cycle_length(&reader, plan);
    read_own_keys(&own, plan);

    read_hydra(&reader, ls_incidental_key(&top, "hydra"), plan);
    plan->checkpoints.path = ls_incidental_key(&top, "ckpt_path");
    if (plan->checkpoints.path && plan->checkpoints.path->kind != LS_NODE_PENDING)
        ls_as_text(&reader, plan->checkpoints.path, NULL);
    read_variables(&top);

    check_sets(&reader, run, plan);
    if (reader.status == LS_OK)
        ls_reader_keep(&reader, ls_node_child(module, "model"), ls_model_spec_check(&plan->model));

    plan->remarks = reader.remarks;
    return ls_reader_status(&reader);
}
