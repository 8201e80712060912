#include "automatic/profile.h"

#include <math.h>
#include <string.h>

#include "atoms/composition.h"
#include "atoms/lattice.h"
#include "atoms/neighbours.h"
#include "data/split.h"
#include "fit/check.h"
#include "fit/cohesion.h"
#include "fit/compare.h"
#include "fit/fingerprint.h"
#include "fit/shifts.h"
#include "labels/check.h"
#include "labels/wild.h"
#include "run/hold_out.h"

enum { SAMPLED_FRAMES = 256, SAMPLED_ATOMS = 50000, USUAL_REACH = 5 * LS_SHELLS_PER_ANGSTROM };

typedef struct {
    size_t count;
    ls_dataset **files;
    ls_subset (*parts)[LS_STAGE_COUNT]; /* of each file */
    ls_dataset *joined;
    ls_subset training;
} open_data;

static ls_status split_file(const ls_dataset *dataset, const ls_data_file *file, ls_pool *pool,
                            ls_subset parts[LS_STAGE_COUNT]) {
    const ls_subset whole = ls_dataset_whole(dataset);
    LS_CHECK(ls_check_labelled(&whole));

    double shares[LS_STAGE_COUNT];
    for (size_t stage = 0; stage < LS_STAGE_COUNT; stage++) {
        shares[stage] = file->percent[stage] / 100.0;
        parts[stage] = (ls_subset){dataset, .count = file->percent[stage] ? whole.count : 0};
    }
    if (!file->is_split) return LS_OK;
    return ls_subset_split_by_hash(whole, LS_SPLIT_SEED, shares, LS_STAGE_COUNT, LS_STAGE_TRAIN, pool, parts);
}

/* A committee is calibrated on the validation frames. If there are too few, they take more of training's
 * share until they are enough. The test's frames stay as they are. */
static ls_status widen_validation(const open_data *data, ls_data_file *files, ls_pool *pool) {
    enum { ENOUGH_FRAMES = 5, MOST_WIDENINGS = 4 };
    for (size_t widening = 0; widening < MOST_WIDENINGS; widening++) {
        size_t frames = 0;
        for (size_t i = 0; i < data->count; i++)
            frames += data->parts[i][LS_STAGE_VALIDATE].count;
        if (frames >= ENOUGH_FRAMES) break;

        for (size_t i = 0; i < data->count; i++) {
            if (!files[i].is_split || !files[i].percent[LS_STAGE_VALIDATE]) continue;
            files[i].percent[LS_STAGE_VALIDATE] += LS_HELD_OUT_PERCENT;
            files[i].percent[LS_STAGE_TRAIN] -= LS_HELD_OUT_PERCENT;
            LS_CHECK(split_file(data->files[i], &files[i], pool, data->parts[i]));
        }
    }
    return LS_OK;
}

static ls_status read_files(const ls_named_data *named, const ls_read_options *options, ls_pool *pool,
                            open_data *data, ls_data_profile *profile) {
    LS_CHECK(ls_list_data_files(named, pool, &profile->files, &profile->file_count));
    // NOLINTNEXTLINE(bugprone-sizeof-expression): an array of pointers
    LS_CHECK(LS_POOL_ALLOC(pool, data->files, profile->file_count));
    LS_CHECK(LS_POOL_ALLOC(pool, data->parts, profile->file_count));

    for (size_t i = 0; i < profile->file_count; i++) {
        const ls_data_file *file = &profile->files[i];
        LS_CHECK(ls_dataset_read(file->path, options, &data->files[i]));
        data->count++;
        /* The run refuses predictions, unless it trusts its labels. */
        LS_CHECK(ls_dataset_vet(data->files[i],
                                &(ls_demands){LS_ALL_LABELS, .has_no_config = true, .takes_predictions = true,
                                              .trains = file->percent[LS_STAGE_TRAIN] > 0}));
        ls_liberties_add(&profile->liberties, data->files[i]);
        if (!options->as_in_0_1) LS_CHECK(ls_leave_out_wild_labels(data->files[i], &profile->wild_labels));
        LS_CHECK(split_file(data->files[i], file, pool, data->parts[i]));
    }
    return LS_OK;
}

static ls_status hold_out_fairly(const open_data *data, const ls_data_file *named, const ls_mark_set *seen,
                                 ls_pool *pool) {
    ls_file_parts *files;
    LS_CHECK(LS_POOL_ALLOC(pool, files, data->count));
    for (size_t i = 0; i < data->count; i++) {
        files[i].is_whole = !named[i].is_split;
        for (size_t stage = 0; stage < LS_STAGE_COUNT; stage++)
            if (named[i].percent[stage]) files[i].of[stage] = &data->parts[i][stage];
    }
    return ls_hold_out_fairly(files, data->count, seen, pool);
}

static ls_status join_training_frames(open_data *data, ls_pool *pool, ls_data_profile *profile) {
    ls_subset *training;
    size_t count = 0;
    LS_CHECK(LS_POOL_ALLOC(pool, training, data->count));
    for (size_t i = 0; i < data->count; i++) {
        for (size_t stage = 0; stage < LS_STAGE_COUNT; stage++) {
            profile->files[i].frames[stage] = data->parts[i][stage].count;
            profile->frames[stage] += data->parts[i][stage].count;
        }
        if (data->parts[i][LS_STAGE_TRAIN].count) training[count++] = data->parts[i][LS_STAGE_TRAIN];
    }

    if (count == 0)
        return ls_fail(LS_ERR_INPUT, "%s has too few frames: each is held out, and none is left to train on",
                       ls_dataset_path(data->files[0]));
    if (count > 1) LS_CHECK(ls_dataset_join(training, count, &data->joined));
    data->training = data->joined ? ls_dataset_whole(data->joined) : training[0];
    return LS_OK;
}

/* Training on forces alone leaves every energy off by an unknown amount, so the user has to ask for that. */
static ls_status check_some_energy(const open_data *data, const ls_read_options *options) {
    if (options->keys.energy || options->as_in_0_1) return LS_OK;
    for (size_t i = 0; i < data->count; i++)
        if (*ls_dataset_key(data->files[i], LS_ENERGY)) return LS_OK;
    return ls_fail(
        LS_ERR_INPUT,
        "%s: no energy is among %s: name it with --keys energy=KEY, or train without by --keys energy=",
        ls_dataset_path(data->files[0]), ls_dataset_names(data->files[0]));
}

static void find_elements(const open_data *data, ls_data_profile *profile) {
    for (size_t i = 0; i < data->count; i++)
        for (size_t index = 0; index < ls_dataset_size(data->files[i]); index++) {
            const ls_frame frame = ls_dataset_sample(data->files[i], index).frame;
            for (size_t atom = 0; atom < frame.atom_count; atom++)
                profile->has_element[frame.atomic_numbers[atom]] = true;
        }
}

/* Welford's running mean, which keeps its digits under a large offset. */
typedef struct {
    double count, mean, squares;
} moments;

static void add(moments *m, double value) {
    if (!isfinite(value)) return;
    const double step = value - m->mean;
    m->mean += step / ++m->count;
    m->squares += step * (value - m->mean);
}

static double deviation(const moments *m) {
    return m->count > 0 ? sqrt(m->squares / m->count) : 0;
}

/* The RMS of the energies per atom, less the shifts. With the shifts left in, it would only measure how
 * the compositions differ. `isolated` has the shifts by element, or is NULL to have them fitted. */
static ls_status measure_energies(const ls_subset *frames, const double *isolated, double *spread) {
    const double rounding = 1e-6;
    ls_model_spec spec = {.type_count = LS_ELEMENT_COUNT};
    for (int element = 0; element < LS_ELEMENT_COUNT; element++)
        spec.type_of_element[element] = element;
    if (!isolated) LS_CHECK(ls_shifts_by_least_squares(&spec, frames, &spec.shifts));
    const double *shifts = isolated ? isolated : spec.shifts.values;

    moments squares = {0};
    for (size_t index = 0; index < frames->count; index++) {
        const ls_sample sample = ls_subset_sample(frames, index);
        double rest = sample.energy;
        for (size_t atom = 0; atom < sample.frame.atom_count; atom++)
            rest -= shifts[sample.frame.atomic_numbers[atom]];
        rest /= (double)sample.frame.atom_count;
        if (!ls_is_isolated_atom(&sample.frame)) add(&squares, rest * rest);
    }

    *spread = sqrt(squares.mean) > rounding ? sqrt(squares.mean) : 0;
    return LS_OK;
}

static ls_status measure_labels(const ls_subset *frames, double cutoff, ls_data_profile *profile) {
    const double longest_cutoff = cutoff > 0 ? cutoff : (double)profile->reach / LS_SHELLS_PER_ANGSTROM;
    moments forces = {0}, bindings = {0};
    double isolated[LS_ELEMENT_COUNT] = {0};
    bool is_isolated[LS_ELEMENT_COUNT] = {0}, disagree = false, has_energy = false;

    for (size_t index = 0; index < frames->count; index++) {
        const ls_sample sample = ls_subset_sample(frames, index);
        const size_t count = sample.frame.atom_count;
        ls_label_counts counts = {0};
        ls_label_counts_add(&counts, &sample);
        for (size_t label = 0; label < LS_LABEL_COUNT; label++)
            profile->has_label[label] |= counts.of[label] > 0;

        if (ls_is_isolated_atom(&sample.frame) && ls_is_alone(&sample.frame, longest_cutoff) &&
            isfinite(sample.energy)) {
            const size_t element = sample.frame.atomic_numbers[0];
            disagree |= is_isolated[element] && isolated[element] != sample.energy;
            is_isolated[element] = true;
            isolated[element] = sample.energy;
            continue;
        }

        has_energy |= isfinite(sample.energy);
        add(&bindings, ls_atomization_energy(&sample.frame) / (double)count);
        for (size_t k = 0; k < 3 * count; k++)
            add(&forces, sample.forces[k]);
    }

    profile->binding = bindings.mean;
    profile->has_isolated_atoms =
        !disagree && memcmp(is_isolated, profile->has_element, sizeof is_isolated) == 0;
    if (has_energy)
        LS_CHECK(
            measure_energies(frames, profile->has_isolated_atoms ? isolated : NULL, &profile->energy_spread));

    /* In perfect or relaxed crystals the forces are only noise, and a model of that scale could not reach the
     * energies. */
    const double noise = 0.01 /* per Å */ * profile->energy_spread;
    profile->force_rms = deviation(&forces) > noise ? deviation(&forces) : 0;
    return LS_OK;
}

static ls_status tame_forces(const ls_subset *frames, ls_data_profile *profile) {
    double tamed = 0;
    if (profile->force_rms > 0) LS_CHECK(ls_tamed_force_rms(frames, &tamed));
    profile->has_huge_forces = tamed > 0;
    if (tamed > 0) profile->force_rms = tamed;
    return LS_OK;
}

/* Counts the pairs in shells out to `reach`, and then adds the shells up. Each pair gives two atoms a
 * neighbour. */
static ls_status count_neighbours(const ls_subset *frames, size_t reach, ls_data_profile *profile) {
    size_t pairs[LS_SHELL_COUNT + 1] = {0}, atoms = 0;
    const size_t wanted = (size_t)fmax(1, fmin(SAMPLED_FRAMES, SAMPLED_ATOMS / profile->atoms));
    ls_neighbours list = {0};
    ls_status status = LS_OK;

    for (size_t index = 0; index < frames->count && status == LS_OK;
         index += ls_divide_up(frames->count, wanted)) {
        const ls_sample sample = ls_subset_sample(frames, index);
        status = ls_neighbours_find(&list, &sample.frame, (double)reach / LS_SHELLS_PER_ANGSTROM);
        if (status != LS_OK) ls_sample_blame(&sample, LS_COUNT_LINE, status);
        atoms += sample.frame.atom_count;
        for (size_t n = 0; n < list.count && status == LS_OK; n++) {
            const double length = sqrt(ls_dot3(list.pairs[n].vector, list.pairs[n].vector));
            pairs[ls_min_size((size_t)(length * LS_SHELLS_PER_ANGSTROM) + 1, reach)]++;
        }
    }
    ls_neighbours_release(&list);

    profile->reach = profile->bond = reach;
    for (size_t shell = 1; shell <= reach; shell++) {
        pairs[shell] += pairs[shell - 1];
        profile->neighbours[shell] = 2.0 * (double)pairs[shell] / (double)ls_max_size(atoms, 1);
        if (profile->neighbours[shell] >= 1) profile->bond = ls_min_size(profile->bond, shell);
    }
    return status;
}

/* Large atoms need a second count, out to twice their bond length. That would be too costly as the first
 * count, in dense matter. */
static ls_status measure_neighbours(const ls_subset *frames, double cutoff, ls_data_profile *profile) {
    moments atoms = {0};
    for (size_t index = 0; index < frames->count; index++)
        add(&atoms, (double)ls_subset_sample(frames, index).frame.atom_count);
    profile->atoms = atoms.mean;

    const size_t least =
        (size_t)fmin(LS_SHELL_COUNT, fmax(USUAL_REACH, ceil(cutoff * LS_SHELLS_PER_ANGSTROM)));
    LS_CHECK(count_neighbours(frames, least, profile));
    const size_t further = ls_min_size(2 * profile->bond, LS_SHELL_COUNT);
    return further > least ? count_neighbours(frames, further, profile) : LS_OK;
}

ls_status ls_profile_data(ls_world *world, const ls_named_data *named, const ls_read_options *options,
                          const ls_mark_set *seen, double cutoff, bool is_for_committee, ls_pool *pool,
                          ls_data_profile *profile) {
    *profile = (ls_data_profile){0};
    open_data data = {0};
    ls_status status = read_files(named, options, pool, &data, profile);
    if (status == LS_OK && is_for_committee) status = widen_validation(&data, profile->files, pool);
    if (status == LS_OK) status = check_some_energy(&data, options);
    if (status == LS_OK && !options->as_in_0_1) status = hold_out_fairly(&data, profile->files, seen, pool);
    if (status == LS_OK) status = join_training_frames(&data, pool, profile);

    if (status == LS_OK) {
        find_elements(&data, profile);
        status = measure_neighbours(&data.training, cutoff, profile);
        for (size_t i = 0; i < data.count && status == LS_ERR_INPUT; i++)
            if (ls_blame_lengths(data.files[i], &options->mending)) break;
    }
    if (status == LS_OK) status = measure_labels(&data.training, cutoff, profile);
    if (status == LS_OK && !options->as_in_0_1) status = tame_forces(&data.training, profile);
    status = ls_world_agree(world, status);

    for (size_t i = 0; i < data.count && status == LS_OK; i++) {
        const ls_subset whole = ls_dataset_whole(data.files[i]);
        uint64_t fingerprint = 0;
        status = ls_fingerprint_frames(world, &whole, &fingerprint);
        profile->fingerprint += fingerprint;
    }

    ls_dataset_destroy(data.joined);
    for (size_t i = 0; i < data.count; i++)
        ls_dataset_destroy(data.files[i]);
    return status;
}
