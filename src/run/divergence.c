#include "run/divergence.h"

#include <math.h>

#include "base/dtype.h"
#include "fit/shifts.h"

/* A frame is evaluated before training and after it, which together cost about as much as one step on it.
 * So a short run takes fewer frames. */
enum { LEAST_FRAMES = 4, MOST_FRAMES = 16, VISITS_FOR_A_FRAME = 100, MOST_ATOMS = 1000 };

/* With e the energy per atom less the shifts, this is the mean of |e - centre| if `distance` is set, and
 * otherwise the mean of e - centre. */
static double mean_energy(const ls_model_spec *spec, const ls_subset *frames, double centre, bool distance) {
    double sum = 0, count = 0;
    for (size_t index = 0; index < frames->count; index++) {
        const ls_sample sample = ls_subset_sample(frames, index);
        if (!isfinite(sample.energy)) continue;
        const double rest = sample.energy - ls_sum_of_shifts(spec, &spec->shifts, &sample.frame);
        const double value = rest / (double)sample.frame.atom_count - centre;
        sum += distance ? fabs(value) : value;
        count++;
    }
    return count > 0 ? sum / count : 0;
}

static double sum_of_squares(const ls_named_array *tensor, const void *values) {
    double sum = 0;
    for (size_t i = 0; i < tensor->count; i++) {
        const double value = ls_real_get(tensor->dtype, values, i);
        sum += value * value;
    }
    return sum;
}

ls_status ls_make_yardstick(ls_model *model, const ls_fit_set *training, double visits, size_t threads,
                            ls_pool *pool, ls_yardstick *yardstick) {
    const ls_model_spec *spec = ls_model_get_spec(model);
    const ls_subset *frames = &yardstick->frames;
    const size_t wanted = (size_t)fmin(fmax(visits / VISITS_FOR_A_FRAME, LEAST_FRAMES), MOST_FRAMES);
    LS_CHECK(ls_choose_probes(&training->frames, NULL, wanted, MOST_ATOMS, pool, &yardstick->frames));
    yardstick->energy_spread = mean_energy(spec, frames, mean_energy(spec, frames, 0, false), true);
    yardstick->fits_energy = ls_terms_weigh(training->loss, LS_ENERGY);
    yardstick->fits_forces = ls_terms_weigh(training->loss, LS_FORCES);

    size_t count = 0;
    const ls_named_array *tensors = ls_model_parameters(model, &count);
    LS_CHECK(LS_POOL_ALLOC(pool, yardstick->first_squares, count));
    for (size_t k = 0; k < count; k++)
        yardstick->first_squares[k] = sum_of_squares(&tensors[k], tensors[k].values);

    ls_model_prepare_all(model);
    for (size_t k = 0; k < ls_model_member_count(model); k++)
        LS_CHECK(ls_probe_model(ls_model_member(model, k), frames, threads, NULL, &yardstick->first[k]));
    return LS_OK;
}

/* Whether most of a member's tensors have doubled in size, in the weights in use. */
static bool has_swollen(const ls_yardstick *yardstick, const ls_engine *engine, const ls_model *model,
                        size_t member) {
    size_t count = 0, swollen = 0;
    const ls_named_array *tensors = ls_model_parameters(model, &count);
    count /= ls_model_member_count(model);
    for (size_t k = member * count; k < (member + 1) * count; k++)
        swollen +=
            sum_of_squares(&tensors[k], ls_engine_weights(engine, k)) > 4 * yardstick->first_squares[k];
    return 2 * swollen > count;
}

/* Whether to judge by the forces. In perfect crystals they are only noise. */
static bool goes_by_forces(const ls_yardstick *yardstick) {
    return yardstick->fits_forces && yardstick->first->force_size > yardstick->energy_spread;
}

/* A network that diverges either blows up, or swells until its gates are shut for good and it predicts no
 * force at all.
 * An error counts as large only beyond the size of both labels, with a force taken over 1 Å, because the
 * energies of one structure's vibrations hardly vary. The margin is wide at first, since the first steps
 * of a sound run may overshoot. */
static ls_status judge(const ls_yardstick *yardstick, ls_mean_errors first, ls_mean_errors errors,
                       bool is_swollen, size_t steps, const char *unit) {
    const double margin = 1.1 + 60 / (double)steps, size = fmax(yardstick->energy_spread, errors.force_size);
    const bool is_dead = is_swollen && goes_by_forces(yardstick) && errors.least_share > 0.95;

    if (is_dead || (yardstick->fits_forces && errors.forces > margin * fmax(size, first.forces)))
        ls_set_error("its force error on training frames is %.3g %s/Å, where predicting zero gives %.3g",
                     errors.forces, unit, errors.force_size);
    else if (yardstick->fits_energy && errors.energy > margin * fmax(size, first.energy))
        ls_set_error("its energy error on training frames is %.3g %s an atom, where a constant gives %.3g",
                     errors.energy, unit, yardstick->energy_spread);
    else
        return LS_OK;
    return ls_fail(
        LS_ERR_NUMERIC,
        "training has diverged, and no model is saved: after %zu steps %s. Lower the learning rate, "
        "or if the run was short, lengthen it",
        steps, ls_last_error());
}

static bool has_learned(const ls_yardstick *yardstick, ls_mean_errors errors) {
    return goes_by_forces(yardstick) ? errors.forces < errors.force_size
                                     : errors.energy < yardstick->energy_spread;
}

/* The mean of a committee would hide one member that has failed, so each is judged alone. */
static ls_status judge_members(const ls_world *world, const ls_engine *engine, const ls_model *model,
                               const ls_yardstick *yardstick, size_t steps, bool *have_learned) {
    const size_t members = ls_model_member_count(model);
    *have_learned = true;
    for (size_t k = 0; k < members; k++) {
        ls_mean_errors errors = {0};
        LS_CHECK(ls_probe_model(ls_model_member(model, k), &yardstick->frames, ls_world_threads(world), NULL,
                                &errors));
        const ls_status status =
            judge(yardstick, yardstick->first[k], errors, has_swollen(yardstick, engine, model, k), steps,
                  ls_model_get_spec(model)->energy_unit);
        if (status != LS_OK) return members > 1 ? ls_fail_within(status, "member %zu", k + 1) : status;
        *have_learned &= has_learned(yardstick, errors);
    }
    return LS_OK;
}

/* If a run diverged late, its best weights are still a sound model. If it diverged before it had learned
 * anything, they are merely the first weights, and so the raw ones are judged too. */
ls_status ls_check_divergence(ls_world *world, ls_engine *engine, const ls_model *model,
                              const ls_yardstick *yardstick, size_t steps) {
    static const ls_weights in_turn[] = {LS_WEIGHTS_BEST, LS_WEIGHTS_RAW};
    for (size_t i = 0; steps > 0 && i < LS_COUNT(in_turn); i++) {
        bool have_learned = false;
        LS_CHECK(ls_engine_use_weights(engine, in_turn[i]));
        LS_CHECK(ls_world_agree(world, judge_members(world, engine, model, yardstick, steps, &have_learned)));
        if (in_turn[i] == LS_WEIGHTS_BEST && have_learned) return LS_OK;
    }
    return ls_engine_use_weights(engine, LS_WEIGHTS_BEST);
}
