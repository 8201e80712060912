#include "automatic/recipe.h"

#include <math.h>

#include "base/dtype.h"
#include "potential/networks/table.h"

static const ls_shape shapes[LS_SIZE_COUNT] = {
    [LS_SIZE_SMALL] = {3, 2, 16, 16}, [LS_SIZE_MEDIUM] = {3, 3, 32, 16}, [LS_SIZE_LARGE] = {4, 3, 64, 32}};

static const ls_shape mace_shapes[LS_SIZE_COUNT] = {
    [LS_SIZE_SMALL] = {2, 2, 16, 16}, [LS_SIZE_MEDIUM] = {2, 3, 32, 32}, [LS_SIZE_LARGE] = {2, 3, 128, 128}};

static double clamp(double value, double least, double most) {
    return fmin(fmax(value, least), most);
}

/* The cutoff in shells: the first that gives an atom enough neighbours. Molecules never get that many, and
 * stop at the length of a few bonds. */
static size_t choose_cutoff(const ls_data_profile *data) {
    const double wanted_neighbours = 32;
    const size_t shortest = 4 * (size_t)LS_SHELLS_PER_ANGSTROM, usual = 5 * (size_t)LS_SHELLS_PER_ANGSTROM;
    const size_t longest = ls_min_size(ls_max_size(usual, 2 * data->bond), data->reach);
    size_t shell = shortest;
    while (shell < longest && data->neighbours[shell] < wanted_neighbours)
        shell++;
    return shell;
}

size_t ls_recipe_types(const ls_recipe *recipe, const char *names[LS_MAX_TYPES + LS_ELEMENT_COUNT]) {
    const ls_model_spec *parent = recipe->parent;
    const bool *in_data = recipe->data->has_element, keeps_parents = parent && recipe->reading.as_in_0_1;
    bool is_used[LS_MAX_TYPES] = {0};
    for (int element = 0; parent && element < LS_ELEMENT_COUNT; element++)
        if (parent->type_of_element[element] != LS_NO_TYPE)
            is_used[parent->type_of_element[element]] |= in_data[element] || recipe->is_replayed[element];

    size_t count = 0;
    for (size_t type = 0; parent && type < parent->type_count; type++)
        if (is_used[type] || keeps_parents) names[count++] = parent->type_names[type];
    for (int element = 0; element < LS_ELEMENT_COUNT && !keeps_parents; element++)
        if (in_data[element] && (!parent || parent->type_of_element[element] == LS_NO_TYPE))
            names[count++] = ls_element_symbol(element);
    return count;
}

/* Across the short bonds of light elements, ZBL's force is far above the true one, and costs accuracy. */
bool ls_wants_repulsion(const ls_data_profile *data) {
    return data->force_rms > 0 && !data->has_element[0] && data->bond >= 2 * (size_t)LS_SHELLS_PER_ANGSTROM;
}

/* The network must reach from the free atoms down to the frames, however little those differ. */
double ls_least_scale(const ls_recipe *recipe) {
    const double binding = recipe->reading.as_in_0_1 ? 0 : recipe->data->binding * recipe->electronvolt;
    if (recipe->data->force_rms > 0) return binding / 30;
    return fmax(recipe->data->energy_spread, binding / 10);
}

static ls_status check_neighbours(const ls_recipe *recipe) {
    const ls_data_profile *data = recipe->data;
    const double shell = ceil(recipe->cutoff * LS_SHELLS_PER_ANGSTROM);
    if (recipe->parent || shell > (double)data->reach || data->neighbours[(size_t)shell] > 0) return LS_OK;
    return ls_fail(
        LS_ERR_INPUT,
        "the atoms have no neighbours within the cutoff of %g Å, so there is nothing to learn: check "
        "that the positions are in Å, or raise --cutoff",
        recipe->cutoff);
}

ls_status ls_choose_recipe(ls_recipe *recipe, double cutoff) {
    const double atoms_in_batch = 64;
    const ls_data_profile *data = recipe->data;
    recipe->shape = (recipe->network == LS_MACE ? mace_shapes : shapes)[recipe->size];
    recipe->cutoff = cutoff > 0 ? cutoff : (double)choose_cutoff(data) / LS_SHELLS_PER_ANGSTROM;
    const double shell = round(recipe->cutoff * LS_SHELLS_PER_ANGSTROM);
    recipe->neighbours = shell <= (double)data->reach ? data->neighbours[(size_t)shell] : 0;

    recipe->force_scale = data->force_rms > 0       ? data->force_rms
                          : data->energy_spread > 0 ? data->energy_spread
                                                    : 1;

    /* The batch is even, so that two cores get equal shares. */
    const double pairs_of_frames = clamp(round(atoms_in_batch / data->atoms / 2), 1, 4);
    recipe->batch_size = ls_min_size(2 * (size_t)pairs_of_frames, data->frames[LS_STAGE_TRAIN]);
    recipe->batch = recipe->batch_size;
    return check_neighbours(recipe);
}

static size_t steps_in_epoch(const ls_recipe *recipe) {
    return ls_max_size(recipe->data->frames[LS_STAGE_TRAIN] / recipe->batch, 1);
}

size_t ls_usual_steps(const ls_recipe *recipe) {
    /* Work is counted in edges. An atom's own work is worth about ten of them. */
    const double edges_in_run = 2e8, fewest_epochs = 20, most_epochs = 500;
    const ls_data_profile *data = recipe->data;
    const double edges = (double)data->frames[LS_STAGE_TRAIN] * data->atoms * (recipe->neighbours + 10);
    return (size_t)clamp(edges_in_run / edges, fewest_epochs, most_epochs) * steps_in_epoch(recipe);
}

/* A long run ends lower at a gentler rate. */
static double gentleness(const ls_recipe *recipe, double short_run) {
    return clamp(sqrt(short_run / (double)recipe->steps), 0.2, 1);
}

bool ls_has_foundation(const ls_recipe *recipe) {
    const size_t fewest_types = 10;
    return recipe->parent && !recipe->reading.as_in_0_1 && recipe->parent->type_count >= fewest_types;
}

bool ls_averages_fits(const ls_recipe *recipe) {
    const double most_atoms = 3000;
    const ls_data_profile *data = recipe->data;
    return ls_has_foundation(recipe) && !recipe->replay_path && ls_network_of(recipe->parent)->radial_mlps &&
           (double)data->frames[LS_STAGE_TRAIN] * data->atoms <= most_atoms;
}

double ls_muon_weight_rms(const ls_model *model) {
    size_t tensors, count = 0;
    double squares = 0;
    const ls_named_array *parameters = ls_model_parameters(model, &tensors);

    for (const ls_named_array *tensor = parameters; tensor < parameters + tensors; tensor++) {
        if (!ls_network_of(ls_model_get_spec(model))->is_for_muon(tensor)) continue;
        for (size_t i = 0; i < tensor->count; i++) {
            const double weight = ls_real_get(tensor->dtype, tensor->values, i);
            squares += weight * weight;
        }
        count += tensor->count;
    }
    return sqrt(squares / (double)ls_max_size(count, 1));
}

/* A parent forgets much less with a short momentum, and if Adam hardly moves its tensors. */
ls_rates ls_choose_rates(const ls_recipe *recipe) {
    if (recipe->parent && !recipe->reading.as_in_0_1) {
        /* Muon's step does not grow with the weights, so a parent with small ones gets a lower rate. */
        const double highest =
            ls_averages_fits(recipe) ? clamp(0.05 * recipe->parent_weight_rms, 0.02, 0.08) : 0.02;
        const double rate = highest * gentleness(recipe, 1000);
        return (ls_rates){rate, rate / 100, 0.9};
    }
    const double rate = 0.1 * gentleness(recipe, 4000) / (recipe->parent ? 10 : 1);
    return (ls_rates){rate, rate / 10, 0.98};
}

size_t ls_most_measured_frames(const ls_recipe *recipe, ls_stage stage) {
    /* The first frames of a file that no hash has shuffled are no fair sample. */
    for (size_t i = 0; i < recipe->data->file_count; i++)
        if (!recipe->data->files[i].is_split && recipe->data->files[i].percent[stage]) return SIZE_MAX;
    return ls_divide_up(stage == LS_STAGE_TEST ? 5000 : 1000, recipe->data->file_count);
}

size_t ls_measured_frames(const ls_recipe *recipe, ls_stage stage) {
    size_t frames = 0;
    for (size_t i = 0; i < recipe->data->file_count; i++)
        frames += ls_min_size(recipe->data->files[i].frames[stage], ls_most_measured_frames(recipe, stage));
    return frames;
}

size_t ls_steps_between_validations(const ls_recipe *recipe) {
    const size_t most_validations = 50, epoch = steps_in_epoch(recipe);
    const double cost =
        LS_EVALUATION_COST * (double)ls_measured_frames(recipe, LS_STAGE_VALIDATE) / (double)recipe->batch;
    const size_t steps =
        ls_max_size((size_t)(cost / LS_VALIDATION_COST) + 1, recipe->steps / most_validations);
    return steps > epoch / 2 ? ls_round_up(steps, epoch) : steps;
}
