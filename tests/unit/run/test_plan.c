#include <string.h>

#include "config/config.h"
#include "plan/read.h"
#include "run/folder/identity.h"
#include "support/check.h"

#define CONFIG FIXTURES "/../cli/config.yaml"
#define MODULE "training_module."
#define MODEL MODULE "model."

static ls_tree tree;
static ls_plan *plan;

static int release(__attribute__((unused)) void **state) {
    ls_pool_release(&tree.pool);
    tree = (ls_tree){0};
    return 0;
}

static ls_status read_plan(const char *path, const char *const *overrides) {
    ls_node *raw = NULL, *resolved = NULL;
    release(NULL);
    LS_CHECK(ls_config_load(&tree, path, &raw));
    for (; *overrides; overrides++)
        LS_CHECK(ls_config_override(&tree, raw, *overrides));
    LS_CHECK(ls_config_resolve(&tree, raw, (ls_late_values){0}, &resolved));
    return ls_plan_read(&tree.pool, resolved, (ls_model_opener){0}, &plan);
}

#define WITH(...) read_plan(CONFIG, (const char *[]){__VA_ARGS__, NULL})
#define assert_refused(message, ...) assert_fails(WITH(__VA_ARGS__), LS_ERR_INPUT, message)

static size_t remarks_with(const char *text) {
    size_t count = 0;
    for (const ls_remark *remark = plan->remarks; remark; remark = remark->next)
        count += strstr(remark->subject, text) || strstr(remark->text, text);
    return count;
}

TEST(absent_keys_take_the_defaults_of_nequip_and_torch) {
    assert_ok(WITH("~" MODEL "num_layers", "~" MODEL "l_max", "~" MODEL "num_features",
                   "~" MODULE "ema_decay", "~trainer.max_epochs"));
    const ls_nequip_spec *network = &plan->model.nequip;
    assert_true(network->num_layers == 4 && network->l_max == 1 && network->parity);
    assert_true(network->num_features[1] == 32 && network->type_embed_num_features == 32 &&
                network->radial_mlp.depth == 1);
    assert_true(plan->model.num_bessels == 8 && plan->model.zbl.polynomial_cutoff_p == 6);
    assert_true(plan->engine.ema_decay == 0.999 && plan->optimizers->weight_decay == 0.01);
    assert_int_equal(plan->training.max_epochs, 1000);
    assert_true(ls_terms_find(&plan->metrics[LS_STAGE_VALIDATE], "forces_rmse")->coefficient == 1);
    assert_null(plan->remarks);
}

TEST(the_batch_is_the_product_that_the_config_writes) {
    assert_ok(WITH("+trainer.devices=[0,1,2]", "+trainer.num_nodes=2"));
    assert_int_equal(plan->training.global_batch, 24);
    assert_ok(WITH("+trainer.devices=auto", "+trainer.num_nodes=-1"));
    assert_int_equal(plan->training.global_batch, 4);
    assert_ok(WITH("+trainer.devices=8", "lockstep.global_batch=5"));
    assert_int_equal(plan->training.global_batch, 5);
    assert_refused("trainer.devices: expected a whole number from 1", "+trainer.devices=0");
    assert_refused("batch_size: expected a whole number of 1 or more", "data.train_dataloader.batch_size=0");
    assert_refused("global_batch", "lockstep.global_batch=2.5");
}

TEST(another_limit_lifts_the_default_one) {
    assert_ok(WITH("~trainer.max_epochs", "+trainer.max_time=10:02:03:04"));
    assert_true(plan->training.max_epochs == LS_UNLIMITED && plan->training.max_seconds == 871384);
    assert_ok(WITH("+trainer.max_time={hours:1.5}", "+trainer.max_steps=-1"));
    assert_true(plan->training.max_steps == LS_UNLIMITED && plan->training.max_seconds == 5400);
    assert_refused("DD:HH:MM:SS", "+trainer.max_time=02:03:04");
}

TEST(optimizer_schedule_and_callbacks_reach_the_engine_options) {
    assert_ok(
        WITH("+" MODULE "optimizer={betas:[0.8,0.9],eps:1e-6,amsgrad:true}",
             "+trainer.gradient_clip_algorithm=value",
             "+" MODULE
             "lr_scheduler={interval:step,frequency:7,scheduler:{mode:max,threshold_mode:abs,min_lr:1e-5}}",
             "trainer.callbacks=[{_target_:lightning.pytorch.callbacks.ModelCheckpoint,monitor:a,mode:max},"
             "{_target_:lightning.pytorch.callbacks.ModelCheckpoint,monitor:b,every_n_epochs:5},"
             "{_target_:lightning.pytorch.callbacks.early_stopping.EarlyStopping,monitor:c,stopping_"
             "threshold:0.1}]"));

    const ls_optimizer_options *adam = plan->engine.optimizer;
    assert_true(adam->kind == LS_ADAMW && adam->beta1 == 0.8 && adam->beta2 == 0.9 && adam->epsilon == 1e-6 &&
                adam->amsgrad);
    assert_true(plan->engine.clipping == LS_CLIP_VALUE && plan->engine.clip_limit == 0.5);

    const ls_schedule_plan *schedule = &plan->schedule;
    assert_true(schedule->interval == LS_EVERY_STEP && schedule->frequency == 7 &&
                schedule->options->goal == LS_MAXIMIZE);
    assert_true(schedule->options->absolute_threshold && schedule->options->min_learning_rate == 1e-5);
    assert_string_equal(plan->best_monitor->text, "a");
    assert_int_equal(plan->best_goal, LS_MAXIMIZE);

    const ls_early_stopping_options *stop = &plan->stoppings[0].options;
    assert_true(plan->stopping_count == 1 && stop->has_stopping_threshold &&
                !stop->has_divergence_threshold && stop->patience == 3);
}

TEST(splits_keep_their_written_order_and_follow_whole_files) {
    assert_ok(WITH("~data.split_dataset", "+data.split_dataset={val:0.1,file_path:a,test:0.2,train:0.7}",
                   "+data.val_file_path=[b,c]"));
    assert_int_equal(plan->source_count, 4);
    const ls_source *split = &plan->sources[3];
    assert_true(split->stages[0] == LS_STAGE_VALIDATE && split->stages[2] == LS_STAGE_TRAIN &&
                split->shares[1] == 0.2);
    assert_true(plan->set_counts[LS_STAGE_VALIDATE] == 3 && plan->set_counts[LS_STAGE_TEST] == 2);
    assert_refused("the stage 'test' has no data", "~data.test_file_path");
    assert_refused("only once", "run=[train,train]");
}

TEST(keys_map_to_labels) {
    assert_ok(WITH("+data.key_mapping={REF_energy:total_energy,F:forces}", "+data.exclude_keys=[stress]"));
    assert_string_equal(plan->sources[0].options.keys.energy, "REF_energy");
    assert_string_equal(plan->sources[0].options.keys.forces, "F");
    assert_string_equal(plan->sources[0].options.keys.stress, "");
    assert_refused("did you mean 'total_energy'", "+data.key_mapping={E:total_enrgy}");
    assert_refused("already mapped", "+data.key_mapping={A:energy,B:total_energy}");
}

TEST(types_may_be_named_freely_and_nobelium_is_no_boolean) {
    assert_ok(WITH("types=[No,N,Y]"));
    assert_true(plan->model.type_of_element[102] == 0 && plan->model.type_of_element[39] == 2);
    assert_int_equal(plan->model.type_of_element[1], LS_NO_TYPE);
    assert_ok(WITH("types=[light,heavy]", "~" MODEL "pair_potential",
                   "+data.transforms.0.chemical_species_to_atom_type_map={H:light,C:heavy,O:heavy}"));
    assert_true(plan->model.type_of_element[1] == 0 && plan->model.type_of_element[8] == 1);
    assert_refused("'light' is not the symbol of an element", "types=[light]", "~" MODEL "pair_potential");
    assert_refused("listed twice", "types=[H,H]");
}

TEST(pair_cutoffs_fall_back_to_r_max) {
    assert_ok(WITH("+" MODEL "per_edge_type_cutoff={H:2,C:{O:3}}"));
    assert_true(plan->model.pair_cutoffs[0][2] == 2 && plan->model.pair_cutoffs[1][2] == 3);
    assert_true(plan->model.pair_cutoffs[1][0] == 3.5 && plan->model.pair_cutoffs[2][1] == 3.5);
    assert_refused("beyond the model's r_max", "+" MODEL "per_edge_type_cutoff={H:4}");
    assert_refused("per_edge_type_cutoff.C.Zr: unknown key", "+" MODEL "per_edge_type_cutoff={C:{Zr:1}}");
}

TEST(data_must_agree_with_the_model) {
    assert_refused("the data's cutoff is 4, but the model's r_max is 3.5", "data.transforms.1.r_max=4");
    assert_refused("same order: H, C and O", "data.transforms.0.model_type_names=[C,H,O]");
    assert_refused("same order", "data.stats_manager.type_names=[H,C]");
    assert_refused("from H to H is 2, but the model's is 3.5",
                   "+data.transforms.1.per_edge_type_cutoff={H:2}");
    assert_refused("follow the order of type_names", MODEL "pair_potential.chemical_species=[C,H,O]");
    assert_refused("the key 'O' is missing", MODEL "per_type_energy_shifts={H:1,C:2}");
    assert_refused("l_max 2 needs 3", MODEL "num_features=[8,4]");
    assert_refused("NeighborListTransform, but found 0", "~data.transforms.1");
}

TEST(a_misspelt_key_is_named_even_if_it_leaves_a_required_one_missing) {
    assert_refused("training_module.model.rmax: unknown key; did you mean 'r_max'?", "~" MODEL "r_max",
                   "+" MODEL "rmax=3.5");
    assert_refused("config.yaml:39: training_module.model: the key 'r_max' is missing", "~" MODEL "r_max");
    assert_refused("trainr: unknown key; did you mean 'trainer'?", "~trainer", "+trainr={}");
    assert_refused("did you mean 'forces_mae'?", "+" MODULE "val_metrics.coeffs={force_mae:1}");
    assert_refused("did you mean 'forces'?", "+" MODULE "loss.coeffs={total_energy:1,force:1}");
    assert_refused("ema_decay: unknown key", MODULE "_target_=nequip.train.NequIPLightningModule");
}

TEST(all_problems_are_reported_together_and_each_once) {
    assert_refused("the config has 3 problems", "~" MODEL "seed", "+" MODEL "seeed=1", "+trainer.max_epoch=1",
                   "+data.train_dataloader.drop_last=2");
    assert_non_null(strstr(ls_last_error(), "did you mean 'seed'?"));
    assert_non_null(strstr(ls_last_error(), "did you mean 'max_epochs'?"));
    assert_non_null(strstr(ls_last_error(), "drop_last: expected true or false"));
}

/* Gives each map below `node` a stray key in turn. Returns how many there were. */
static size_t try_stray_keys(ls_node *root, ls_node *node) {
    size_t count = 0;
    LS_EACH_CHILD(child, node) count += try_stray_keys(root, child);
    if (node->kind != LS_NODE_MAP || node == root) return count;
    ls_node *stray = NULL;
    assert_ok(ls_node_number(&tree, node->place, 1, &stray));
    assert_ok(ls_node_append(node, "stray", stray));
    assert_fails(ls_plan_read(&tree.pool, root, (ls_model_opener){0}, &plan), LS_ERR_INPUT,
                 "stray: unknown key");
    ls_node_remove(stray);
    return count + 1;
}

TEST(no_section_lets_an_unknown_key_through) {
    assert_ok(WITH("lockstep.global_batch=1", "hydra.run.dir=x"));
    assert_int_equal(try_stray_keys(plan->root, plan->root), 21);
}

/* Puts each of `values` in the place of each node below `node` in turn. */
static void try_values(ls_node *root, ls_node *node, const ls_node *values) {
    LS_EACH_CHILD(child, node) {
        try_values(root, child, values);
        ls_node original = *child;
        LS_EACH_CHILD(value, values) {
            ls_node *copy = NULL;
            ls_pool pool = {0};
            assert_ok(ls_node_copy(&tree, value, &copy));
            ls_node_assign(child, copy);
            const ls_status status = ls_plan_read(&pool, root, (ls_model_opener){0}, &plan);
            if (status != LS_OK) assert_fails(status, LS_ERR_INPUT, ":");
            ls_pool_release(&pool);
        }
        ls_node_assign(child, &original);
    }
}

TEST(a_value_of_any_kind_in_any_place_is_read_or_refused) {
    assert_ok(WITH("+odd=[null,'',x,-1,1e300,.nan,true,[],[[]],[null,{a:1}],{},{_target_:1}]"));
    ls_node *root = plan->root, *values = ls_node_child(root, "odd");
    ls_node_remove(values);
    try_values(root, root, values);
}

TEST(what_would_change_the_result_is_refused_by_name) {
    assert_refused("AllegroEnergyModel is not supported; use allegro.model.AllegroModel",
                   MODEL "_target_=allegro.model.AllegroEnergyModel");
    assert_refused("torch.optim.LBFGS is not supported; use", MODULE "optimizer._target_=torch.optim.LBFGS");
    assert_refused("did you mean torch.optim.Adam?", MODULE "optimizer._target_=torch.optim.Adan");
    assert_refused("convnet_resnet", "+" MODEL "convnet_resnet=true");
    assert_refused("including other files", "+defaults=[base]");
    assert_refused("not known early enough", "cutoff=${training_data_stats:forces_rms}");
    assert_ok(WITH("+trainer.limit_train_batches=1.0", "+" MODEL "convnet_resnet=false", "+ckpt_path=null"));
    assert_null(plan->remarks);
}

TEST(what_changes_no_result_gets_one_remark) {
    assert_ok(WITH("+trainer.accelerator=gpu", "+trainer.strategy=ddp_spawn_find_unused_parameters_true",
                   "+" MODEL "compile_mode=compile",
                   "+trainer.logger={_target_:lightning.pytorch.loggers.wandb.WandbLogger,save_dir:${hydra:"
                   "runtime.output_dir}}",
                   "+data.train_dataloader.num_workers=4", "+data.val_dataloader={num_workers:4}",
                   "+ckpt_pth=x", "+" MODULE "loss.coeffs={total_energy:null,forces:1,stress:1}"));
    const char *expected[] = {"strategy",
                              "compile_mode",
                              "logger",
                              "num_workers",
                              "did you mean 'ckpt_path'",
                              "use EnergyForceStressLoss"};
    for (size_t i = 0; i < LS_COUNT(expected); i++)
        assert_int_equal(remarks_with(expected[i]), 1);
    assert_int_equal(remarks_with(""), LS_COUNT(expected));
}

TEST(the_energy_unit_follows_zbl_unless_it_is_given) {
    assert_ok(WITH("~" MODEL "pair_potential"));
    assert_string_equal(plan->model.energy_unit, "eV");
    assert_ok(WITH(MODEL "pair_potential.units=real"));
    assert_string_equal(plan->model.energy_unit, "kcal/mol");
    assert_ok(WITH("lockstep.energy_unit=Hartree"));
    assert_string_equal(plan->model.energy_unit, "Hartree");
}

static ls_phrase folder_with(const char *override) {
    const char *folder = NULL;
    ls_phrase copy = {""};
    assert_ok(WITH(override));
    assert_ok(ls_default_folder(&tree.pool, plan, CONFIG, NULL, 0, &folder));
    strncpy(copy.text, folder, sizeof copy.text - 1);
    return copy;
}

TEST(the_default_folder_follows_what_decides_the_result) {
    const ls_phrase plain = folder_with("cutoff=3.5");
    assert_memory_equal(plain.text, "runs/config-", 12);
    const char *same[] = {"trainer.max_epochs=9",
                          "+trainer.max_steps=9",
                          "trainer.callbacks.0.patience=1",
                          "~trainer.callbacks",
                          "+trainer.accelerator=gpu",
                          "+unused=1",
                          "training_module.optimizer.lr=0.010",
                          "+data.train_dataloader.num_workers=2",
                          "+trainer.devices=1",
                          "lockstep.global_batch=4",
                          "lockstep.energy_unit=eV",
                          "+trainer.accumulate_grad_batches=1",
                          "+trainer.val_check_interval=1.0",
                          "+trainer.gradient_clip_algorithm=norm",
                          "~data.train_dataloader._target_",
                          "lockstep.energy_shifts=model",
                          "+training_module.optimizer.betas=[0.9,0.999]",
                          "+training_module.optimizer.weight_decay=1e-2",
                          "+training_module.lr_scheduler.scheduler.min_lr=0",
                          "+training_module.loss.coeffs={total_energy:1,forces:1.0}",
                          "+training_module.model.parity=true"};

    const char *other[] = {"cutoff=3.6",
                           "types=[C,H,O]",
                           "data.seed=8",
                           "+trainer.devices=2",
                           "training_module.optimizer.lr=0.02",
                           "data.split_dataset.file_path=b",
                           "lockstep.global_batch=3",
                           "+trainer.val_check_interval=1",
                           "+trainer.check_val_every_n_epoch=null",
                           "+training_module.optimizer.betas=[0.9,0.99]",
                           "+training_module.optimizer.weight_decay=0",
                           "+training_module.loss.coeffs={total_energy:1,forces:2}",
                           "+training_module.val_metrics.coeffs={forces_mae:0}"};

    for (size_t i = 0; i < LS_COUNT(same); i++)
        assert_string_equal(folder_with(same[i]).text, plain.text);
    for (size_t i = 0; i < LS_COUNT(other); i++)
        assert_string_not_equal(folder_with(other[i]).text, plain.text);

    const ls_phrase usual_width = folder_with("~" MODEL "num_features");
    assert_string_equal(folder_with(MODEL "num_features=32").text, usual_width.text);
    assert_string_not_equal(plain.text, usual_width.text);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(absent_keys_take_the_defaults_of_nequip_and_torch),
        cmocka_unit_test(the_batch_is_the_product_that_the_config_writes),
        cmocka_unit_test(another_limit_lifts_the_default_one),
        cmocka_unit_test(optimizer_schedule_and_callbacks_reach_the_engine_options),
        cmocka_unit_test(splits_keep_their_written_order_and_follow_whole_files),
        cmocka_unit_test(keys_map_to_labels),
        cmocka_unit_test(types_may_be_named_freely_and_nobelium_is_no_boolean),
        cmocka_unit_test(pair_cutoffs_fall_back_to_r_max),
        cmocka_unit_test(data_must_agree_with_the_model),
        cmocka_unit_test(a_misspelt_key_is_named_even_if_it_leaves_a_required_one_missing),
        cmocka_unit_test(all_problems_are_reported_together_and_each_once),
        cmocka_unit_test(no_section_lets_an_unknown_key_through),
        cmocka_unit_test(a_value_of_any_kind_in_any_place_is_read_or_refused),
        cmocka_unit_test(what_would_change_the_result_is_refused_by_name),
        cmocka_unit_test(what_changes_no_result_gets_one_remark),
        cmocka_unit_test(the_energy_unit_follows_zbl_unless_it_is_given),
        cmocka_unit_test(the_default_folder_follows_what_decides_the_result),
    };
    return cmocka_run_group_tests(tests, NULL, release);
}
