/* The old config's model. */
#include <string.h>

#include "plan/reader.h"
#include "run/old_config/converter.h"

static const ls_node *find_builder(ls_converter *c, const char *part) {
    ls_node *builders = ls_old_value(c, "model_builders");
    LS_EACH_ITEM(item, builders) {
        if (strstr(item->text, part)) return item;
    }
    return NULL;
}

static void convert_nequip(ls_converter *c) {
    ls_text_printf(c->out, "    _target_: nequip.model.NequIPGNNModel\n");
    ls_copy_setting(c, "    num_layers", "num_layers", "3");
    ls_copy_setting(c, "    l_max", "l_max", "???");
    ls_copy_setting(c, "    parity", "parity", "true");
    ls_copy_setting(c, "    num_features", "num_features", "???");
    ls_copy_setting(c, "    radial_mlp_depth", "invariant_layers", "1");
    ls_copy_setting(c, "    radial_mlp_width", "invariant_neurons", "8");
    ls_copy_setting(c, "    num_bessels", "num_basis", "8");
    ls_copy_setting(c, "    bessel_trainable", "BesselBasis_trainable", "true");
    ls_copy_setting(c, "    polynomial_cutoff_p", "PolynomialCutoff_p", "6");

    ls_differs(
        c, "training_module.model: today's NequIP is another network, so old weights do not fit it: it has a "
           "learnt type embedding, no self-connection in its first layer, only scalars in its last, a linear "
           "readout, and other normalisations");
    if (!ls_old_value(c, "l_max") || !ls_old_value(c, "num_features"))
        ls_differs(c, "training_module.model: irreps cannot be spelt out: fill in l_max and num_features");
    if (!ls_old_flag(c, "parity", true))
        ls_differs(
            c, "training_module.model.parity: false now keeps 0e, 1o, 2e, where it made every irrep even");
}

/* An MLP had a list of widths, and now has a depth and one width. The largest is taken and returned, or 0
 * if there is none. */
static double convert_mlp(ls_converter *c, const char *name, const char *key) {
    const ls_node *widths = ls_old_value(c, key);
    if (!widths) return 0;
    double widest = 0;
    LS_EACH_CHILD(width, widths) widest = width->number > widest ? width->number : widest;
    ls_text_printf(c->out, "    %s_mlp_hidden_layers_depth: %zu\n", name, widths->count);
    if (widest > 0) ls_text_printf(c->out, "    %s_mlp_hidden_layers_width: %.0f\n", name, widest);
    return widest;
}

static void convert_allegro(ls_converter *c) {
    const bool is_older = ls_node_child(c->old, "env_embed_multiplicity");
    ls_text_printf(c->out, "    _target_: allegro.model.AllegroModel\n    parity: %s\n",
                   strcmp(ls_old_text(c, "parity", "o3_full"), "o3_full") == 0 ? "true" : "false");

    ls_copy_setting(c, "    num_layers", "num_layers", "2");
    ls_copy_setting(c, "    l_max", "l_max", "???");
    ls_copy_setting(c, "    num_tensor_features", is_older ? "env_embed_multiplicity" : "num_tensor_features",
                    NULL);
    convert_mlp(c, "scalar_embed", "two_body_latent_mlp_latent_dimensions");
    const double scalars = convert_mlp(c, "allegro", "latent_mlp_latent_dimensions");
    if (scalars > 0) ls_text_printf(c->out, "    num_scalar_features: %.0f\n", scalars);
    convert_mlp(c, "readout", "edge_eng_mlp_latent_dimensions");

    ls_text_printf(c->out,
                   "    radial_chemical_embed:\n      _target_: allegro.nn.TwoBodyBesselScalarEmbed\n");
    ls_copy_setting(c, "      num_bessels", "num_basis", "8");
    ls_copy_setting(c, "      polynomial_cutoff_p", "PolynomialCutoff_p", "6");

    ls_differs(
        c,
        "training_module.model: today's Allegro is another network, so old weights do not fit it: its layers "
        "are joined densely and not by residuals, each MLP has one width and SiLU, and o3_restricted and so3 "
        "both become parity: false");
}

/* The old value is a number, a list by type, or the name of a statistic. A null turned the step off, and
 * becomes `off`. */
static void convert_per_type(ls_converter *c, const char *label, const char *key, const char *statistic,
                             const char *off) {
    const ls_node *value = ls_node_child(c->old, key);
    if (value && value->kind != LS_NODE_STRING) {
        ls_copy_setting(c, label, key, off);
        return;
    }
    const char *name = ls_old_text(c, key, "auto");
    if (strcmp(name, "dataset_per_species_forces_rms") == 0)
        statistic = "per_type_forces_rms";
    else if (!ls_is_among(name, " auto dataset_forces_rms dataset_per_atom_total_energy_mean "))
        ls_differs(c, "%s: %s becomes %s%s", key, name, statistic,
                   strstr(name, "per_species_total_energy_mean")
                       ? "; lockstep.energy_shifts=least_squares is nearer"
                       : "");
    ls_text_printf(c->out, "%s: ${training_data_stats:%s}\n", label, statistic);
}

/* The old key that holds the scales. Those by species, which were on by default, took the place of the
 * global scale. */
static const char *scale_key(ls_converter *c) {
    static const char KEY[] = "per_species_rescale_scales";
    const bool by_default = !ls_old_value(c, "model_builders") || find_builder(c, "PerSpeciesRescale");
    const bool by_species = ls_node_child(c->old, KEY) ? ls_old_value(c, KEY) != NULL : by_default;
    return by_species ? KEY : "global_rescale_scale";
}

void ls_convert_model(ls_converter *c) {
    ls_text_printf(c->out, "  model:\n");
    if (find_builder(c, "Allegro"))
        convert_allegro(c);
    else
        convert_nequip(c);

    ls_copy_setting(c, "    seed", "seed", "1");
    ls_copy_setting(c, "    model_dtype",
                    ls_node_child(c->old, "model_dtype") ? "model_dtype" : "default_dtype", "float32");
    ls_text_printf(c->out, "    type_names: ${type_names}\n    r_max: ${r_max}\n");

    convert_per_type(c, "    avg_num_neighbors", "avg_num_neighbors", "num_neighbors_mean", "1.0");
    convert_per_type(c, "    per_type_energy_shifts", "per_species_rescale_shifts", "per_atom_energy_mean",
                     "null");
    convert_per_type(c, "    per_type_energy_scales", scale_key(c), "forces_rms", "null");
    ls_copy_setting(c, "    per_type_energy_shifts_trainable", "per_species_rescale_shifts_trainable", NULL);
    ls_copy_setting(c, "    per_type_energy_scales_trainable", "per_species_rescale_scales_trainable", NULL);

    if (!find_builder(c, "PairPotential") || strcmp(ls_old_text(c, "pair_style", ""), "ZBL") != 0) {
        if (find_builder(c, "PairPotential"))
            ls_differs(c, "training_module.model: the pair potential is left out");
        return;
    }

    ls_text_printf(c->out, "    pair_potential:\n      _target_: nequip.nn.pair_potential.ZBL\n"
                           "      chemical_species: ${type_names}\n");
    ls_copy_setting(c, "      units", "units", "???");
}
