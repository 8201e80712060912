#include "fit/shifts.h"

#include <float.h>
#include <math.h>

#include "atoms/neighbours.h"
#include "base/log.h"

/* With N[frame, type] the numbers of atoms, the shifts are mean + x, where gram x = moments. */
typedef struct {
    size_t size;
    double mean;
    double gram[LS_MAX_TYPES][LS_MAX_TYPES];    /* N'N */
    double moments[LS_MAX_TYPES];               /* N'(energy - mean * atoms) */
    double vectors[LS_MAX_TYPES][LS_MAX_TYPES]; /* the columns become gram's eigenvectors */
} normal_equations;

ls_per_type ls_unknown_shifts(const ls_model_spec *spec) {
    ls_per_type shifts = {.count = spec->type_count};
    for (size_t type = 0; type < shifts.count; type++)
        shifts.values[type] = NAN;
    return shifts;
}

double ls_sum_of_shifts(const ls_model_spec *spec, const ls_per_type *shifts, const ls_frame *frame) {
    double sum = 0;
    for (size_t atom = 0; shifts->count && atom < frame->atom_count; atom++)
        sum += ls_per_type_get(shifts, (size_t)spec->type_of_element[frame->atomic_numbers[atom]]);
    return sum;
}

static double mean_atom_energy(const ls_subset *frames, const double *energies) {
    double sum = 0, count = 0;
    for (size_t index = 0; index < frames->count; index++) {
        if (!isfinite(energies[index])) continue;
        sum += energies[index] / (double)ls_subset_sample(frames, index).frame.atom_count;
        count++;
    }
    return count > 0 ? sum / count : NAN;
}

static void add_frame(normal_equations *e, const ls_model_spec *spec, const ls_frame *frame, double energy) {
    double numbers[LS_MAX_TYPES] = {0};
    for (size_t atom = 0; atom < frame->atom_count; atom++)
        numbers[spec->type_of_element[frame->atomic_numbers[atom]]]++;

    const double residual = energy - e->mean * (double)frame->atom_count;
    for (size_t i = 0; i < e->size; i++) {
        e->moments[i] += numbers[i] * residual;
        for (size_t j = 0; j < e->size && numbers[i] > 0; j++)
            e->gram[i][j] += numbers[i] * numbers[j];
    }
}

/* A known shift weighs so little that it settles only what the frames leave open. Were it held fixed, a rare
 * type would have to make up for the misfit of all the atoms around it. */
static void lean_on_known(normal_equations *e, const ls_per_type *known) {
    double trace = 0;
    for (size_t i = 0; i < e->size; i++)
        trace += e->gram[i][i];

    const double weight = 1e-7 * trace;
    for (size_t i = 0; i < e->size; i++) {
        if (isnan(known->values[i])) continue;
        e->gram[i][i] += weight;
        e->moments[i] += weight * (known->values[i] - e->mean);
    }
}

static void turn(double *x, double *y, double cosine, double sine) {
    const double old_x = *x;
    *x = cosine * old_x - sine * *y;
    *y = sine * old_x + cosine * *y;
}

/* Jacobi's rotation, which zeroes gram[p][q]. */
static void rotate(normal_equations *e, size_t p, size_t q) {
    const double theta = (e->gram[q][q] - e->gram[p][p]) / (2 * e->gram[p][q]);
    const double tangent = copysign(1, theta) / (fabs(theta) + sqrt(theta * theta + 1));
    const double cosine = 1 / sqrt(tangent * tangent + 1), sine = tangent * cosine;
    for (size_t k = 0; k < e->size; k++) {
        turn(&e->gram[k][p], &e->gram[k][q], cosine, sine);
        turn(&e->vectors[k][p], &e->vectors[k][q], cosine, sine);
    }
    for (size_t k = 0; k < e->size; k++)
        turn(&e->gram[p][k], &e->gram[q][k], cosine, sine);
    e->gram[p][q] = e->gram[q][p] = 0;
}

/* Leaves the eigenvalues on gram's diagonal, and returns the size below which one is only rounding. */
static double diagonalise(normal_equations *e) {
    enum { MOST_SWEEPS = 64 }; /* it converges quadratically, in about ten */
    double trace = 0;
    for (size_t i = 0; i < e->size; i++) {
        e->vectors[i][i] = 1;
        trace += e->gram[i][i];
    }

    bool moved = true;
    for (size_t sweep = 0; sweep < MOST_SWEEPS && moved; sweep++) {
        moved = false;
        for (size_t p = 0; p < e->size; p++)
            for (size_t q = p + 1; q < e->size; q++) {
                if (fabs(e->gram[p][q]) <= DBL_EPSILON * DBL_EPSILON * trace) continue;
                rotate(e, p, q);
                moved = true;
            }
    }
    return 4 * (double)e->size * DBL_EPSILON * trace;
}

/* Finds the shortest x that solves the equations, and returns the rank of gram. */
static size_t solve(normal_equations *e, double *x) {
    const double noise = diagonalise(e);
    size_t rank = 0;
    for (size_t k = 0; k < e->size; k++) {
        if (e->gram[k][k] <= noise) continue;
        rank++;
        double along = 0;
        for (size_t i = 0; i < e->size; i++)
            along += e->vectors[i][k] * e->moments[i];
        for (size_t i = 0; i < e->size; i++)
            x[i] += e->vectors[i][k] * (along / e->gram[k][k]);
    }
    return rank;
}

ls_status ls_fit_shifts(const ls_model_spec *spec, const ls_subset *frames, const double *energies,
                        ls_per_type *shifts, size_t *decided) {
    const double mean = mean_atom_energy(frames, energies);
    if (isnan(mean))
        return ls_fail(LS_ERR_INPUT, "%s: no training frame has an energy to fit",
                       ls_dataset_path(frames->dataset));

    normal_equations *e = NULL;
    LS_CHECK(LS_ALLOC(e, 1));
    e->size = spec->type_count;
    e->mean = mean;
    for (size_t index = 0; index < frames->count; index++) {
        const ls_frame frame = ls_subset_sample(frames, index).frame;
        if (isfinite(energies[index])) add_frame(e, spec, &frame, energies[index]);
    }
    lean_on_known(e, shifts);

    double x[LS_MAX_TYPES] = {0};
    *decided = solve(e, x);
    free(e);
    for (size_t type = 0; type < shifts->count; type++)
        if (isnan(shifts->values[type])) shifts->values[type] = x[type] + mean;
    return LS_OK;
}

void ls_remark_on_open_shifts(const ls_subset *frames, size_t decided, size_t count) {
    if (decided == count) return;
    ls_log(
        LS_LOG_NOTICE,
        "%s: the compositions decide only %zu of %zu shifts, so energies compare only between frames of such "
        "compositions; the energies of isolated atoms would decide them all",
        ls_dataset_path(frames->dataset), decided, count);
}

ls_status ls_shifts_by_least_squares(const ls_model_spec *spec, const ls_subset *frames,
                                     ls_per_type *shifts) {
    double *energies;
    LS_CHECK(LS_ALLOC(energies, frames->count));
    for (size_t index = 0; index < frames->count; index++)
        energies[index] = ls_subset_sample(frames, index).energy;

    size_t decided = 0;
    *shifts = ls_unknown_shifts(spec);
    const ls_status status = ls_fit_shifts(spec, frames, energies, shifts, &decided);
    if (status == LS_OK) ls_remark_on_open_shifts(frames, decided, spec->type_count);
    free(energies);
    return status;
}

/* A roomy cell may still be too short for the cutoff along one axis. */
bool ls_is_alone(const ls_frame *frame, double cutoff) {
    if (frame->atom_count != 1) return false;
    ls_neighbours list = {0};
    const bool is_alone = ls_neighbours_find(&list, frame, cutoff) == LS_OK && list.count == 0;
    ls_neighbours_release(&list);
    return is_alone;
}

/* Notes the energy of a frame that is an isolated atom. Its neighbours are searched, since a crystal's
 * cell may hold one atom too. */
static ls_status take_isolated(const ls_model_spec *spec, const ls_sample *sample, ls_neighbours *neighbours,
                               double *energies) {
    static const double SAME_ENERGY = 1e-6; /* relative, or absolute near 0 */
    if (sample->frame.atom_count != 1 || !isfinite(sample->energy)) return LS_OK;

    const int type = spec->type_of_element[sample->frame.atomic_numbers[0]];
    const ls_status status = ls_neighbours_find(neighbours, &sample->frame, spec->r_max);
    if (status != LS_OK) return ls_sample_blame(sample, LS_COUNT_LINE, status);
    if (neighbours->count > 0 || type == LS_NO_TYPE) return LS_OK;

    if (isnan(energies[type])) energies[type] = sample->energy;
    if (fabs(sample->energy - energies[type]) <= SAME_ENERGY * fmax(1, fabs(sample->energy))) return LS_OK;
    ls_set_error("this isolated atom of type %s has the energy %.10g, but an earlier one has %.10g",
                 spec->type_names[type], sample->energy, energies[type]);
    return ls_sample_blame(sample, LS_KEYS_LINE, LS_ERR_INPUT);
}

ls_status ls_shifts_of_isolated_atoms(const ls_model_spec *spec, const ls_subset *frames,
                                      ls_per_type *shifts) {
    *shifts = ls_unknown_shifts(spec);
    ls_neighbours neighbours = {0};
    ls_status status = LS_OK;
    for (size_t index = 0; index < frames->count && status == LS_OK; index++) {
        const ls_sample sample = ls_subset_sample(frames, index);
        status = take_isolated(spec, &sample, &neighbours, shifts->values);
    }
    ls_neighbours_release(&neighbours);

    for (size_t type = 0; type < shifts->count && status == LS_OK; type++)
        if (isnan(shifts->values[type]))
            status = ls_fail(LS_ERR_INPUT, "%s: no frame is an isolated atom of type %s with an energy",
                             ls_dataset_path(frames->dataset), spec->type_names[type]);
    return status;
}
