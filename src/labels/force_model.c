#include "labels/force_model.h"

#include <math.h>
#include <string.h>

#include "fit/compare.h"

enum {
    FITTED_ATOMS = 2000,
    MOST_WORK_PER_ATOM = 600, /* on average; close-packed metals take half of it */
};

static const double ridge = 1e-6;

/* The error of an energy is estimated as that of a force acting over this distance in Å, or as that of a
 * stress over this strain. */
static const double missed_distance = 0.04, missed_strain = 0.02;

/* The RMS component of the forces or the stress, or 0 if the frame lacks them. */
static double rms_of(const ls_sample *sample, ls_label label) {
    size_t count;
    const double *values = ls_sample_label(sample, label, &count);
    const double squares = sample->has[label] ? ls_dot(values, values, count) : 0;
    return isfinite(squares) ? sqrt(squares / (double)count) : 0;
}

static ls_status start(const ls_excerpt *excerpt, ls_label label, ls_pool *pool, ls_force_model *model) {
    double *sizes;
    size_t count = 0;
    LS_CHECK(LS_POOL_ALLOC(pool, sizes, excerpt->count));
    for (size_t k = 0; k < excerpt->count; k++) {
        sizes[count] = rms_of(&excerpt->frames[k].sample, label);
        count += sizes[count] > 0;
    }

    model->label = label;
    model->label_size = ls_quantile(sizes, count, 0.5);

    LS_CHECK(LS_POOL_ALLOC(pool, model->missed, excerpt->count));
    return ls_regression_start(&model->fit, model->basis.size, pool);
}

/* No frame weighs much more than a usual one, however large its labels. One with none weighs 0. */
static double weight_of(const ls_force_model *model, const ls_sample *sample, ls_label label) {
    const double rms = rms_of(sample, label) / model->label_size;
    return rms > 0 ? 1 / (1 + rms * rms) : 0;
}

static void finish(const ls_excerpt *excerpt, ls_label label, ls_force_model *model) {
    ls_regression_solve(&model->fit, ridge);
    for (size_t k = 0; k < excerpt->count; k++) {
        const ls_sample *frame = &excerpt->frames[k].sample;
        const double rms = rms_of(frame, label),
                     squares = (rms * rms + model->label_size * model->label_size) / 2;
        const double reach = label == LS_FORCES ? missed_distance * sqrt(3 * (double)frame->frame.atom_count)
                                                : missed_strain * ls_frame_volume(&frame->frame);
        model->missed[k] = fmax(model->fit.unexplained, LS_LEAST_UNEXPLAINED) * squares * reach * reach;
    }
}

static ls_basis basis_of(const ls_excerpt *excerpt) {
    size_t atoms[LS_ELEMENT_COUNT] = {0};
    for (size_t k = 0; k < excerpt->count; k++) {
        const ls_frame *frame = &excerpt->frames[k].sample.frame;
        for (size_t atom = 0; atom < frame->atom_count; atom++)
            atoms[frame->atomic_numbers[atom]]++;
    }
    return ls_basis_for(atoms);
}

/* A force of exactly zero is that of a fixed atom, or of symmetry, and tells nothing. */
static void add_forces(ls_force_model *model, const ls_sample *sample, const ls_basis_terms *terms) {
    const double weight = weight_of(model, sample, LS_FORCES);
    const size_t size = model->basis.size, stride = terms->chosen.stride;
    for (size_t atom = terms->chosen.first; atom < sample->frame.atom_count && weight > 0; atom += stride) {
        const double *force = sample->forces + 3 * atom, *rows = terms->forces + atom / stride * 3 * size;
        for (size_t c = 0; c < 3; c++)
            if (force[c] != 0) ls_regression_add(&model->fit, rows + c * size, force[c], weight);
    }
}

ls_status ls_fit_forces(const ls_excerpt *excerpt, ls_pool *pool, ls_force_model *model) {
    *model = (ls_force_model){.basis = basis_of(excerpt)};
    const size_t kept = (1 + LS_VOIGT) * model->basis.size;
    LS_CHECK(start(excerpt, LS_FORCES, pool, model));
    LS_CHECK(LS_POOL_ALLOC(pool, model->terms, excerpt->count));

    const size_t stride = excerpt->atoms / FITTED_ATOMS + 1;
    ls_basis_terms terms = {0};
    ls_status status = LS_OK;
    for (size_t k = 0;
         k < excerpt->count && terms.work < MOST_WORK_PER_ATOM * (excerpt->atoms + FITTED_ATOMS); k++) {
        const ls_sample *frame = &excerpt->frames[k].sample;
        const ls_status evaluated =
            ls_basis_evaluate(&model->basis, &frame->frame, (ls_atom_choice){k % stride, stride}, &terms);
        if (evaluated == LS_ERR_INPUT) continue;
        LS_TRY(evaluated);
        LS_TRY(LS_POOL_ALLOC(pool, model->terms[k], kept));
        memcpy(model->terms[k], terms.energy, kept * sizeof *terms.energy);
        add_forces(model, frame, &terms);
    }
    finish(excerpt, LS_FORCES, model);
done:
    ls_basis_terms_release(&terms);
    return status;
}

/* The frame's virial with the sign of a stress, if its components are in `order`, which may be NULL. */
static void strain_slopes(const ls_sample *sample, const char *order, double slopes[LS_VOIGT]) {
    double stress[3][3];
    memcpy(stress, sample->stress, sizeof stress);
    if (order) ls_stress_reorder(order, stress);
    for (size_t v = 0; v < LS_VOIGT; v++)
        slopes[v] = ls_frame_volume(&sample->frame) * stress[ls_voigt_axes[v][0]][ls_voigt_axes[v][1]];
}

/* A fit that has been solved keeps its rows, and only takes the new targets. */
static void add_stresses(const ls_excerpt *excerpt, const char *order, ls_force_model *model) {
    for (size_t k = 0; k < excerpt->count; k++) {
        const ls_sample *frame = &excerpt->frames[k].sample;
        const double volume = ls_frame_volume(&frame->frame), weight = weight_of(model, frame, LS_STRESS);
        double targets[LS_VOIGT];
        strain_slopes(frame, order, targets);
        for (size_t v = 0; v < LS_VOIGT && model->terms[k] && weight > 0; v++)
            ls_regression_add(&model->fit, model->terms[k] + (1 + v) * model->basis.size, targets[v],
                              weight / (volume * volume));
    }
}

ls_status ls_refit_to_stress(const ls_excerpt *excerpt, const char *order, ls_pool *pool,
                             ls_force_model *model) {
    if (model->label == LS_STRESS)
        ls_regression_forget_targets(&model->fit);
    else
        LS_CHECK(start(excerpt, LS_STRESS, pool, model));
    add_stresses(excerpt, order, model);
    finish(excerpt, LS_STRESS, model);
    return LS_OK;
}
