/* Whatever holds atoms together, those that come closer push each other apart. So a crude repulsion between
 * neighbours follows both the forces and the shear stress of most solids, and by about the same factor. Where
 * it follows both, the ratio of the two factors is the stress's sign and unit. */
#include <math.h>

#include "atoms/lattice.h"
#include "atoms/neighbours.h"
#include "base/log.h"
#include "data/audit.h"

enum { MOST_FRAMES = 200, FEWEST_FRAMES = 5, MOST_ATOMS = 5000, SHEARS = 6 };

static const double reach = 4, clear_correlation = 0.6, clear_factor = 15;
static const double crushing_stress = 2; /* in eV/Å³, the pressure in the Earth's core */

/* Sums over pairs of a crude value x and a label y. */
typedef struct {
    double count, x, y, xx, xy, yy;
} moments;

typedef struct {
    ls_neighbours list;
    double (*crude_forces)[3];
    moments forces, shears[SHEARS];
    size_t frames, crushed_frames;
} evidence;

static void add(moments *m, double x, double y) {
    *m = (moments){m->count + 1, m->x + x, m->y + y, m->xx + x * x, m->xy + x * y, m->yy + y * y};
}

/* Pools several, each about its own mean. */
static moments centred(const moments *parts, size_t count) {
    moments sum = {0};
    for (const moments *m = parts; m < parts + count; m++) {
        sum.xx += m->xx - m->x * m->x / m->count;
        sum.xy += m->xy - m->x * m->y / m->count;
        sum.yy += m->yy - m->y * m->y / m->count;
    }
    return sum;
}

static double correlation(moments m) {
    return m.xy / sqrt(m.xx * m.yy);
}

/* The repulsion over the distance. */
static double stiffness(double square) {
    const double taper = 1 - square / (reach * reach);
    return taper * taper / (square * square * square);
}

/* The pressure is left out, for it differs between materials in ways that the repulsion cannot follow. */
static double shear(const double tensor[9], size_t k) {
    const size_t a = k % 3, b = (k + 1) % 3;
    return k < 3 ? tensor[3 * a + b] : (tensor[4 * a] - tensor[4 * b]) / 2;
}

static bool is_evidence(const ls_sample *sample) {
    const ls_frame *frame = &sample->frame;
    if (!frame->periodic[0] || !frame->periodic[1] || !frame->periodic[2] || frame->atom_count > MOST_ATOMS)
        return false;
    double sum = 0;
    for (int k = 0; k < 9; k++)
        sum += sample->stress[k / 3][k % 3];
    for (size_t k = 0; k < 3 * frame->atom_count; k++)
        sum += sample->forces[k];
    return isfinite(sum);
}

/* Far beyond any solid's stress, and not because forces are in a smaller unit too. */
static bool is_crushed(const ls_sample *sample) {
    const double *stress = (const double *)sample->stress, atoms = (double)sample->frame.atom_count;
    double largest = 0, force_squares = 0;
    for (int k = 0; k < 9; k++)
        largest = fmax(largest, fabs(stress[k]));
    for (size_t k = 0; k < 3 * sample->frame.atom_count; k++)
        force_squares += sample->forces[k] * sample->forces[k];
    return largest > crushing_stress && largest > sqrt(force_squares / atoms);
}

static void add_frame(evidence *e, const ls_sample *sample) {
    const size_t atoms = sample->frame.atom_count;
    const double volume = ls_frame_volume(&sample->frame);
    double crude_stress[9] = {0};
    for (size_t k = 0; k < 3 * atoms; k++)
        e->crude_forces[k / 3][k % 3] = 0;
    for (const ls_pair *pair = e->list.pairs; pair < e->list.pairs + e->list.count; pair++) {
        const double push = stiffness(ls_dot3(pair->vector, pair->vector));
        for (int a = 0; a < 3; a++) {
            e->crude_forces[pair->first][a] -= push * pair->vector[a];
            e->crude_forces[pair->second][a] += push * pair->vector[a];
            for (int b = 0; b < 3; b++)
                crude_stress[3 * a + b] -= push * pair->vector[a] * pair->vector[b] / volume;
        }
    }
    for (size_t k = 0; k < 3 * atoms; k++)
        add(&e->forces, e->crude_forces[k / 3][k % 3], sample->forces[k]);
    for (size_t k = 0; k < SHEARS; k++)
        add(&e->shears[k], shear(crude_stress, k), shear((const double *)sample->stress, k));
    e->frames++;
    e->crushed_frames += is_crushed(sample);
}

/* The stress's factor over that of the forces, or NaN if the repulsion does not follow both. */
static double stress_factor(const evidence *e) {
    if (e->frames < FEWEST_FRAMES) return NAN;
    const moments forces = centred(&e->forces, 1), shears = centred(e->shears, SHEARS);
    if (!(correlation(forces) > clear_correlation && fabs(correlation(shears)) > clear_correlation))
        return NAN;
    return shears.xy / shears.xx / (forces.xy / forces.xx);
}

static void judge(const evidence *e, const char *path) {
    static const char units[] =
        "it must be in the unit of energy over that of volume: 1 eV per cubic angstrom is "
        "160.2 GPa or 1602 kbar, and a virial is -stress times the volume";
    const double factor = stress_factor(e), size = fabs(factor);
    if (size > clear_factor || size < 1 / clear_factor)
        ls_log(
            LS_LOG_WARNING,
            "%s: the stress looks to be in another unit, being about %.2g times what the forces suggest; %s",
            path, size, units);
    else if (isnan(factor) && 2 * e->crushed_frames > e->frames)
        ls_log(LS_LOG_WARNING,
               "%s: the stress looks to be in another unit, being above %g in most frames; %s", path,
               crushing_stress, units);
    if (factor < 0)
        ls_log(LS_LOG_WARNING,
               "%s: the stress looks to have the wrong sign, as it runs against the forces. Tension must be "
               "positive: StressSignFlipTransform reverses it",
               path);
}

ls_status ls_audit_stress(const ls_dataset *dataset) {
    if (!*ls_dataset_key(dataset, LS_STRESS)) return LS_OK;
    evidence e = {0};
    ls_status status = LS_ALLOC(e.crude_forces, MOST_ATOMS);
    const size_t size = ls_dataset_size(dataset), stride = ls_divide_up(size, MOST_FRAMES);
    for (size_t index = 0; index < size && status != LS_ERR_MEMORY; index += stride) {
        const ls_sample sample = ls_dataset_sample(dataset, index);
        if (!is_evidence(&sample)) continue;
        status = ls_neighbours_find(&e.list, &sample.frame, reach);
        if (status == LS_OK) add_frame(&e, &sample);
    }
    judge(&e, ls_dataset_path(dataset));
    ls_neighbours_release(&e.list);
    free(e.crude_forces);
    return status == LS_ERR_MEMORY ? status : LS_OK;
}
