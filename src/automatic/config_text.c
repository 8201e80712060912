#include "automatic/config_text.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "config/config.h"
#include "fit/set.h"

#define SAY(...) ls_text_printf(text, __VA_ARGS__)
#define TIME_NOTE "\n# --time %.10gs left "
#define STEPS_NOTE " s for training, and the planned steps were "

static void say_text(ls_text *text, const char *before, const char *string, const char *after) {
    SAY("%s", before);
    ls_config_write_text(string, text);
    SAY("%s", after);
}

static void write_liberties(const ls_liberties *liberties, ls_text *text) {
    if (liberties->guesses_keys) SAY("  # A label is under a name that is not usual.\n  guess_keys: true\n");
    if (liberties->prefers_free_energy)
        SAY("  # The forces belong to the free energy.\n  prefer_free_energy: true\n");
    if (liberties->uses_weights) SAY("  # The data weigh their frames or labels.\n  frame_weights: true\n");
}

/* One list of --e0 may serve many data sets, so elements that the data lack are passed over. */
static bool is_given(const ls_recipe *recipe, int element) {
    return recipe->data->has_element[element] && !isnan(recipe->atom_energies[element]);
}

static const char *type_name_of(const ls_recipe *recipe, int element) {
    const int type = recipe->parent ? recipe->parent->type_of_element[element] : LS_NO_TYPE;
    return type == LS_NO_TYPE ? ls_element_symbol(element) : recipe->parent->type_names[type];
}

static void write_given_atoms(const ls_recipe *recipe, ls_text *text) {
    SAY("  e0:\n");
    for (int element = 0; element < LS_ELEMENT_COUNT; element++) {
        if (!is_given(recipe, element)) continue;
        say_text(text, "    ", type_name_of(recipe, element), ": ");
        ls_text_number(text, recipe->atom_energies[element]);
        SAY("\n");
    }
}

static void write_shifts(const ls_recipe *recipe, ls_text *text) {
    bool has_given = false;
    for (int element = 0; element < LS_ELEMENT_COUNT; element++)
        has_given |= is_given(recipe, element);

    const bool is_old = recipe->reading.as_in_0_1;
    const char *source = "free_atoms",
               *words = "that of its free atom: given, in the data, or estimated from tables";
    if (recipe->parent && is_old) return;

    if (recipe->parent) {
        source = has_given ? source : "least_squares";
        words = "refitted, unless it is given, so that the parent's energies meet those of the data";
    } else if (recipe->data->has_isolated_atoms && !has_given) {
        source = "isolated_atoms";
        words = "that of its isolated atom in the data";
    } else if (is_old) {
        source = "least_squares";
        words = "fitted to the training frames";
    }

    SAY("  # The energy of each element is %s.\n  energy_shifts: %s\n", words, source);
    if (has_given) write_given_atoms(recipe, text);
}

static void write_types(const ls_recipe *recipe, ls_text *text) {
    const char *names[LS_MAX_TYPES + LS_ELEMENT_COUNT];
    const size_t count = ls_recipe_types(recipe, names);
    for (size_t type = 0; type < count; type++)
        say_text(text, type ? ", " : "[", names[type], "");
    SAY("]\n");
}

static void write_tuning(const ls_recipe *recipe, ls_text *text) {
    const char *names[LS_MAX_TYPES + LS_ELEMENT_COUNT];
    const size_t count = ls_recipe_types(recipe, names);
    if (count != recipe->parent->type_count || names[count - 1] != recipe->parent->type_names[count - 1]) {
        SAY("  # Only these types train and cost time. The saved model has the parent's others too.\n"
            "  tuned_types: ");
        write_types(recipe, text);
    }
    if (recipe->has_foreign_parent && recipe->parent->dtype == LS_F64)
        SAY("  # The parent is in float64, which is several times slower and no more accurate.\n  "
            "tuned_dtype: float32\n");
    if (ls_has_foundation(recipe))
        SAY("  # The parent labels small clusters with two atoms pushed together, so that it keeps its "
            "repulsion.\n"
            "  close_contacts: true\n");
    if (ls_averages_fits(recipe))
        SAY("  # The data are too few to improve the parent's radial MLPs.\n  freeze: [\"%s\"]\n",
            ls_network_of(recipe->parent)->radial_mlps);
    if (recipe->replay_path)
        say_text(text,
                 "  # The parent labels these structures, and some of them train in each step.\n  replay: ",
                 recipe->replay_path, "\n");
}

static void write_own_keys(const ls_recipe *recipe, ls_text *text) {
    const ls_data_profile *data = recipe->data;
    SAY("# It was chosen from the data. `lockstep train THIS_FILE` repeats the run, bit for bit.\n"
        "run: [train%s%s]\n"
        "\nlockstep:\n"
        "  # A hash of its positions decides a frame's set, so more data never moves it to another.\n"
        "  split: hash\n",
        data->frames[LS_STAGE_VALIDATE] ? ", val" : "", data->frames[LS_STAGE_TEST] ? ", test" : "");

    if (!recipe->reading.as_in_0_1)
        SAY("  # A frame is not held out if a parent has trained on it, or training lacks its element.\n"
            "  hold_out: fair\n");
    if (recipe->parent) write_tuning(recipe, text);
    if (data->has_label[LS_ENERGY]) write_shifts(recipe, text);
    if (data->wild_labels)
        SAY("  # Some labels are far beyond what any calculation gives.\n  drop_wild_labels: true\n");
    if (recipe->energy_unit) say_text(text, "  energy_unit: ", recipe->energy_unit, "\n");
    write_liberties(&data->liberties, text);
}

/* A set that gets no frames would be refused. So its share goes to the next set, which gains no frames by
 * that. */
static void write_split(const ls_data_file *file, ls_text *text) {
    int percent[LS_STAGE_COUNT];
    memcpy(percent, file->percent, sizeof percent);
    for (size_t stage = LS_STAGE_TEST; stage > LS_STAGE_TRAIN; stage--) {
        if (file->frames[stage]) continue;
        percent[stage - 1] += percent[stage];
        percent[stage] = 0;
    }
    for (size_t stage = LS_STAGE_TRAIN; stage < LS_STAGE_TEST && !file->frames[stage]; stage++) {
        percent[stage + 1] += percent[stage];
        percent[stage] = 0;
    }

    SAY("    # %zu frames to train on, %zu to validate and %zu to test.\n", file->frames[LS_STAGE_TRAIN],
        file->frames[LS_STAGE_VALIDATE], file->frames[LS_STAGE_TEST]);
    say_text(text, "    - file_path: ", file->path, "\n");
    for (ls_stage stage = LS_STAGE_TRAIN; stage <= LS_STAGE_TEST; stage++)
        if (percent[stage]) SAY("      %s: %.2f\n", ls_stage_name(stage), percent[stage] / 100.0);
}

/* A file is left out if others have claimed all its frames. */
static void write_files(const ls_data_profile *data, ls_text *text) {
    const ls_data_file *end = data->files + data->file_count;
    size_t count = 0;
    for (const ls_data_file *file = data->files; file < end; file++) {
        if (!file->is_split ||
            !(file->frames[LS_STAGE_TRAIN] + file->frames[LS_STAGE_VALIDATE] + file->frames[LS_STAGE_TEST]))
            continue;
        if (count++ == 0) SAY("  split_dataset:\n");
        write_split(file, text);
    }

    for (ls_stage stage = LS_STAGE_TRAIN; stage <= LS_STAGE_TEST; stage++) {
        count = 0;
        for (const ls_data_file *file = data->files; file < end; file++) {
            if (file->is_split || !file->frames[stage]) continue;
            if (count++ == 0) SAY("  %s_file_path:\n", ls_stage_name(stage));
            say_text(text, "    - ", file->path, "\n");
        }
    }
}

static void write_keys(const ls_label_keys *keys, ls_text *text) {
    size_t mapped = 0, excluded = 0;
    for (size_t key = 0; key < LS_KEY_COUNT; key++) {
        if (!keys->of[key] || !*keys->of[key]) continue;
        say_text(text, mapped++ ? "    " : "  key_mapping:\n    ", keys->of[key], ": ");
        SAY("%s\n", ls_field_names[key]);
    }

    for (size_t key = 0; key < LS_LABEL_KEY_COUNT; key++)
        if (keys->of[key] && !*keys->of[key])
            SAY("%s    - %s\n", excluded++ ? "" : "  exclude_keys:\n", ls_key_names[key]);
}

/* A parent's types need not have the names of their elements. */
static void write_element_map(const ls_recipe *recipe, ls_text *text) {
    const ls_model_spec *parent = recipe->parent;
    const char *names[LS_ELEMENT_COUNT] = {0};
    bool is_needed = false;
    for (int element = 0; element < LS_ELEMENT_COUNT; element++) {
        const int type = parent->type_of_element[element];
        if (recipe->data->has_element[element] || (recipe->is_replayed[element] && type != LS_NO_TYPE))
            names[element] = type_name_of(recipe, element);
        is_needed |= names[element] && strcmp(names[element], ls_element_symbol(element)) != 0;
    }
    if (!is_needed) return;

    SAY("      chemical_species_to_atom_type_map:\n");
    for (int element = 0; element < LS_ELEMENT_COUNT; element++) {
        if (!names[element]) continue;
        say_text(text, "        ", ls_element_symbol(element), ": ");
        say_text(text, "", names[element], "\n");
    }
}

static void write_transforms(const ls_recipe *recipe, ls_text *text) {
    SAY("  transforms:\n"
        "    - _target_: nequip.data.transforms.ChemicalSpeciesToAtomTypeMapper\n"
        "      model_type_names: ");
    write_types(recipe, text);
    if (recipe->parent && !recipe->reading.as_in_0_1) write_element_map(recipe, text);

    SAY("    - _target_: nequip.data.transforms.NeighborListTransform\n      r_max: ");
    if (recipe->parent)
        ls_text_number(text, recipe->parent->r_max);
    else
        SAY("${training_module.model.r_max}");
    SAY("\n");
}

static void write_data(const ls_recipe *recipe, ls_text *text) {
    const ls_data_profile *data = recipe->data;
    SAY("\ndata:\n"
        "  _target_: nequip.data.datamodule.ASEDataModule\n"
        "  seed: %d\n",
        LS_SPLIT_SEED);
    write_files(data, text);
    write_keys(&recipe->reading.keys, text);
    write_transforms(recipe, text);

    SAY("  train_dataloader:\n"
        "    # Frames have %.0f atoms on average. Each rank needs a frame, so many ranks need a larger "
        "batch.\n"
        "    batch_size: %zu\n"
        "    shuffle: true\n"
        "    drop_last: true\n",
        data->atoms, recipe->batch_size);
}

static void write_best(const ls_recipe *recipe, ls_text *text) {
    const ls_data_profile *data = recipe->data;
    const size_t enough_to_judge = 5;
    if (data->frames[LS_STAGE_VALIDATE] < enough_to_judge) return;
    if (data->file_count > 1 && recipe->reading.as_in_0_1) return;

    size_t sets = 0;
    for (size_t i = 0; i < data->file_count; i++)
        sets += data->files[i].frames[LS_STAGE_VALIDATE] > 0;
    SAY("  # The model that is saved is the one with the least validation error%s.\n"
        "  callbacks:\n"
        "    - _target_: lightning.pytorch.callbacks.ModelCheckpoint\n"
        "      monitor: %s/weighted_sum\n",
        sets > 1 ? ", over all files" : "", sets > 1 ? LS_POOLED_VALIDATION : "val0_epoch");
}

static void write_validation(const ls_recipe *recipe, ls_text *text) {
    const ls_data_profile *data = recipe->data;
    for (ls_stage stage = LS_STAGE_VALIDATE; stage <= LS_STAGE_TEST; stage++)
        if (ls_measured_frames(recipe, stage) < data->frames[stage])
            SAY("  # So many frames of each file give the error well enough.\n  limit_%s_batches: %zu\n",
                ls_stage_name(stage), ls_most_measured_frames(recipe, stage));
    if (!data->frames[LS_STAGE_VALIDATE]) return;

    SAY("  # Validate after so many steps, whatever the epoch.\n"
        "  val_check_interval: %zu\n"
        "  check_val_every_n_epoch: null\n",
        ls_steps_between_validations(recipe));
    write_best(recipe, text);
}

/* The note stands above the section, where no override of a key can take it away. */
static void write_timing(const ls_timing *timing, ls_text *text) {
    if (timing->limit == 0) return;
    SAY(TIME_NOTE "%.1f", timing->seconds, timing->limit);
    if (timing->steps)
        SAY(STEPS_NOTE "%zu.", timing->steps);
    else
        SAY(" s for training.");
}

static void write_trainer(const ls_recipe *recipe, ls_text *text) {
    const size_t logged_steps = 2000;
    write_timing(&recipe->timing, text);
    SAY("\ntrainer:\n"
        "  _target_: lightning.Trainer\n"
        "  max_epochs: -1\n");
    SAY("  # For a longer run, raise the scheduler's total_steps too.\n"
        "  max_steps: %zu\n"
        "  log_every_n_steps: %zu\n",
        recipe->steps, ls_divide_up(recipe->steps, logged_steps));
    write_validation(recipe, text);
}

/* Beyond delta, a Huber term's slope is delta. So the coefficient is the term's weight divided by its
 * delta. */
static void write_term(const char *name, const char *field, double weight, double relative_delta,
                       const ls_recipe *recipe, ls_text *text) {
    SAY("      - name: %s\n"
        "        field: %s\n"
        "        metric: {_target_: nequip.train.HuberLoss, delta: %.2g}\n"
        "        coeff: %g\n"
        "        ignore_nan: true\n",
        name, field, relative_delta * recipe->force_scale, weight / relative_delta);
}

static void write_loss(const ls_recipe *recipe, ls_text *text) {
    const bool *has = recipe->data->has_label;
    SAY("  # Errors above delta count by their size and not by its square, so that a few odd frames do not "
        "rule.\n"
        "  # There, a term weighs coeff times delta.\n"
        "  loss:\n"
        "    _target_: nequip.train.MetricsManager\n"
        "    metrics:\n");
    if (has[LS_ENERGY])
        write_term("per_atom_energy_huber", "{_target_: nequip.data.PerAtomModifier, field: total_energy}",
                   0.5, 0.002, recipe, text);
    if (has[LS_FORCES]) write_term("forces_huber", "forces", 1, 0.01, recipe, text);
    if (has[LS_STRESS]) write_term("stress_huber", "stress", 0.5, 0.002, recipe, text);
}

static void write_metrics(const ls_recipe *recipe, ls_text *text) {
    const bool *has = recipe->data->has_label;
    const bool has_forces = has[LS_FORCES] || has[LS_STRESS];
    SAY("  val_metrics:\n"
        "    _target_: nequip.train.Energy%sMetrics\n"
        "    coeffs: {per_atom_energy_mae: 5%s%s}\n"
        "    ignore_nan: {total_energy: true%s%s}\n"
        "  test_metrics: ${training_module.val_metrics}\n",
        has[LS_STRESS] ? "ForceStress"
        : has_forces   ? "Force"
                       : "Only",
        has_forces ? ", forces_mae: 1" : "", has[LS_STRESS] ? ", stress_mae: 5" : "",
        has_forces ? ", forces: true" : "", has[LS_STRESS] ? ", stress: true" : "");
}

static void write_optimizer(const ls_recipe *recipe, ls_text *text) {
    const ls_rates rates = ls_choose_rates(recipe);
    const bool stays_high = ls_averages_fits(recipe);
    const bool is_parents = recipe->parent && !recipe->reading.as_in_0_1;
    const ls_network_row *network = is_parents ? ls_network_of(recipe->parent)
                                               : ls_networks[recipe->parent ? LS_NEQUIP : recipe->network];

    SAY("  optimizer:\n"
        "    _target_: nequip.train.MuonWithAuxAdam\n"
        "    param_groups:\n"
        "      _target_: %s\n"
        "      muon: {momentum: %g}\n"
        "      adam: {betas: [0.9, 0.95]}\n"
        "  # The rates rise quickly to max_lr, which are Muon's and Adam's, and then fall evenly %s.\n"
        "  lr_scheduler:\n"
        "    interval: step\n"
        "    scheduler:\n"
        "      _target_: torch.optim.lr_scheduler.OneCycleLR\n"
        "      max_lr: [%.2g, %.2g]\n"
        "      total_steps: %zu\n"
        "      pct_start: 0.03\n"
        "      anneal_strategy: linear\n"
        "      final_div_factor: %g\n"
        "      cycle_momentum: false\n",
        network->muon_class, rates.momentum, stays_high ? "by a fifth" : "to almost nothing", rates.muon_rate,
        rates.adam_rate, recipe->steps, stays_high ? 0.05 : 100);
}

static void write_nequip_shape(const ls_shape *shape, ls_text *text) {
    SAY("    num_features: [%zu", shape->scalars);
    for (size_t l = 1; l <= shape->l_max; l++)
        SAY(", %zu", shape->features);
    SAY("]\n"
        "    parity: false\n"
        "    radial_mlp_depth: 1\n"
        "    radial_mlp_width: 64\n");
}

static void write_mace_shape(const ls_shape *shape, ls_text *text) {
    SAY("    num_features: %zu\n"
        "    feature_l_max: 1\n"
        "    correlation: 3\n"
        "    first_interaction: density\n"
        "    interaction: density_residual\n"
        "    radial_mlp_depth: 1\n"
        "    radial_mlp_width: 64\n",
        shape->scalars);
}

static void write_new_model(const ls_recipe *recipe, ls_text *text) {
    const ls_data_profile *data = recipe->data;
    const ls_shape *shape = &recipe->shape;
    SAY("    _target_: %s\n", ls_networks[recipe->network]->class_name);
    SAY("    seed: 1\n"
        "    model_dtype: float32\n"
        "    type_names: ${data.transforms.0.model_type_names}\n"
        "    # The cutoff in Å, which the NeighborListTransform above must share.");
    if (recipe->neighbours > 0) SAY(" An atom has about %.0f neighbours.", recipe->neighbours);
    SAY("\n    r_max: ");
    ls_text_number(text, recipe->cutoff);
    SAY("\n    # The shape of --size %s.\n"
        "    num_layers: %zu\n"
        "    l_max: %zu\n",
        ls_size_names[recipe->size], shape->layers, shape->l_max);
    (recipe->network == LS_MACE ? write_mace_shape : write_nequip_shape)(shape, text);

    SAY("    # These are measured on the training frames.\n"
        "    avg_num_neighbors: ${training_data_stats:num_neighbors_mean}\n");

    if (ls_least_scale(recipe) > data->force_rms)
        SAY("    per_type_energy_scales: %.2g\n", ls_least_scale(recipe));
    else if (data->has_huge_forces)
        SAY("    # The RMS force, but for a few huge ones.\n    per_type_energy_scales: %.2g\n",
            data->force_rms);
    else if (data->force_rms > 0)
        SAY("    per_type_energy_scales: ${training_data_stats:forces_rms}\n");
    if (recipe->has_repulsion)
        SAY("    # The nuclei's repulsion, which keeps atoms apart where there are no data.\n"
            "    pair_potential:\n"
            "      _target_: %s\n"
            "      units: metal\n"
            "      chemical_species: ${training_module.model.type_names}\n",
            recipe->network == LS_MACE ? "lockstep.nn.MACEZBL" : "nequip.nn.pair_potential.ZBL");
}

ls_status ls_write_recipe(const ls_recipe *recipe, ls_text *text) {
    ls_text_clear(text);
    write_own_keys(recipe, text);
    write_data(recipe, text);
    write_trainer(recipe, text);

    SAY("\ntraining_module:\n"
        "  _target_: nequip.train.EMALightningModule\n"
        "  # Validation and the saved model use a moving average of the weights.\n"
        "  ema_decay: %g\n",
        ls_averages_fits(recipe) ? 0.9999 : 0.99);
    write_loss(recipe, text);
    write_metrics(recipe, text);
    write_optimizer(recipe, text);

    SAY("  model:\n");
    if (recipe->parent)
        say_text(text, "    _target_: nequip.model.ModelFromPackage\n    package_path: ", recipe->parent_path,
                 "\n");
    else
        write_new_model(recipe, text);
    if (recipe->head) say_text(text, "    head: ", recipe->head, "\n");
    return ls_text_status(text);
}

void ls_read_timing(const char *config, ls_timing *timing) {
    char note[64], *end = NULL;
    snprintf(note, sizeof note, TIME_NOTE, timing->seconds);
    const char *found = strstr(config, note);
    if (!found) return;

    timing->limit = strtod(found + strlen(note), &end);
    if (ls_starts_with(end, STEPS_NOTE)) timing->steps = strtoul(end + strlen(STEPS_NOTE), NULL, 10);
}
