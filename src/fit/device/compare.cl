/* Compares a wave's predictions with its labels, as fit/compare.c does for one frame. tables.h has the
 * layout of `tables`. */

#define JOB ((GLOBAL ls_compare_job *)tables)
#define TABLE(type, name) AT(type, tables, JOB->name)
#define WAVE(type, name) AT(type, wave, JOB->name)

typedef struct {
    int frame, type;
    int64 force;  /* where its atom's label starts among the forces */
    double error; /* NaN where there is no label */
} entry;

FUNCTION int64 entry_count(GLOBAL char *tables, int label) {
    return label == LS_OF_FORCES ? 3 * (int64)JOB->atom_count
                                 : (label == LS_OF_STRESS ? 9 : 1) * JOB->frame_count;
}

FUNCTION double stress_of(GLOBAL const double *sums, double volume, int component) {
    double by_strain[9], virial[9], stress[9], chosen = 0;
    UNROLL for (int k = 0; k < 9; k++) by_strain[k] = sums[1 + k];
    ls_find_stress(by_strain, volume, virial, stress);
    UNROLL for (int k = 0; k < 9; k++) chosen = k == component ? stress[k] : chosen;
    return chosen;
}

/* Entry `index` of a label, counted through the whole wave. */
FUNCTION entry entry_at(GLOBAL char *tables, GLOBAL char *wave, int label, int64 index) {
    entry e = {0, 0, 0, 0};
    if (label == LS_OF_FORCES) {
        e.frame = WAVE(const int, frame_of_atom)[index / 3];
        e.type = WAVE(const int, types)[index / 3];
        e.force = index / 3 * 3;
        e.error = ls_error_of(WAVE(const double, forces)[index], WAVE(const double, force_labels)[index]);
        return e;
    }

    e.frame = (int)(label == LS_OF_STRESS ? index / 9 : index);
    GLOBAL const double *sums = WAVE(const double, sums) + e.frame * LS_NUMBERS_OF_FRAME;
    GLOBAL const double *labels = WAVE(const double, labels) + e.frame * LS_NUMBERS_OF_FRAME;
    const double volume = TABLE(const ls_listed_frame, frames)[e.frame].volume;
    const int component = (int)(index % 9);
    e.error = label == LS_OF_STRESS ? ls_error_of(stress_of(sums, volume, component), labels[1 + component])
                                    : ls_error_of(sums[0], labels[0]);
    return e;
}

FUNCTION ls_term_factors factors_of(GLOBAL char *tables, int term, entry e) {
    return TABLE(const ls_term_factors, factors)[e.frame * JOB->term_count + term];
}

FUNCTION ls_penalty penalty_of(GLOBAL char *tables, GLOBAL char *wave, int index, entry e) {
    const ls_listed_term term = TABLE(const ls_listed_term, terms)[index];
    const double delta =
        term.measure != LS_HUBER
            ? 0
            : ls_huber_delta(TABLE(const ls_stratum, strata) + term.first_stratum, term.stratum_count,
                             WAVE(const double, force_labels) + e.force, term.label == LS_OF_FORCES ? 3 : 0);
    return ls_penalty_of((ls_measure)term.measure, delta, factors_of(tables, index, e).scale * e.error);
}

/* Slopes */

FUNCTION double slope_of(GLOBAL char *tables, GLOBAL char *wave, int label, int64 index) {
    const entry e = entry_at(tables, wave, label, index);
    double slope = 0;
    for (int t = 0; t < JOB->term_count && !isnan(e.error); t++) {
        const ls_listed_term term = TABLE(const ls_listed_term, terms)[t];
        if (!term.is_trained || term.label != label) continue;
        const ls_penalty penalty = penalty_of(tables, wave, t, e);
        if (penalty.value > JOB->largest)
            ATOMIC_MIN(&JOB->fault, (JOB->first_frame + e.frame) * LS_FAULT_TERMS + t);

        const ls_term_factors factors = factors_of(tables, t, e);
        double share = factors.slope_weight;
        if (term.share_row >= 0)
            share *= TABLE(const double,
                           shares)[(e.frame * JOB->share_rows + term.share_row) * JOB->type_count + e.type];
        slope += share * factors.scale * penalty.slope;
    }
    return slope;
}

/* The loss's derivative by each entry: the sum over terms of slope_weight * share * scale * penalty'(scale
 * * error).
 * A thread takes one entry, of force_slopes [atoms, 3] and then of slopes [frames, LS_NUMBERS_OF_FRAME]. */
KERNEL(LS_COMPARE_THREADS) loss_slopes(GLOBAL char *tables, GLOBAL char *wave) {
    const int64 item = (int64)GROUP * LS_COMPARE_THREADS + THREAD;
    const int64 number = item - entry_count(tables, LS_OF_FORCES);
    const int64 frame = number / LS_NUMBERS_OF_FRAME, place = number % LS_NUMBERS_OF_FRAME;
    if (frame >= JOB->frame_count) return;

    const int label = number < 0 ? LS_OF_FORCES : place ? LS_OF_STRESS : LS_OF_ENERGY;
    const double slope = slope_of(tables, wave, label,
                                  number < 0 ? item
                                  : place    ? 9 * frame + place - 1
                                             : frame);
    if (number < 0)
        WAVE(double, force_slopes)[item] = slope;
    else
        WAVE(double, slopes)[number] = slope;
}

/* Statistics */

#define NO_EXTREME (-0x7fffffffffffffff - 1)

FUNCTION int64 merged(int word, int64 a, int64 b) {
    return word < LS_BIN_SUM_WORDS ? a + b : a < b ? b : a;
}

/* What an entry adds to a bin, or NaN if it does not belong there. */
FUNCTION double value_for(GLOBAL char *tables, GLOBAL char *wave, ls_listed_bin bin, int64 index) {
    const entry e = entry_at(tables, wave, bin.label, index);
    if (bin.type >= 0 && e.type != bin.type) return NAN;
    if (TABLE(const ls_listed_frame, frames)[e.frame].is_replayed) return NAN;
    if (bin.term >= 0)
        return factors_of(tables, bin.term, e).weight * penalty_of(tables, wave, bin.term, e).value;
    return bin.is_per_atom ? e.error / TABLE(const ls_listed_frame, frames)[e.frame].atom_count : e.error;
}

/* How a term moves the limbs of one of a bin's accumulators, whose limbs are numbered in one sequence. */
FUNCTION ls_limb_moves moves_of(double term, int accumulator) {
    ls_limb_moves moves = ls_limb_moves_of(BITS_OF_DOUBLE(term));
    moves.first += accumulator * LS_ACCUMULATOR_LIMBS;
    return moves;
}

/* A value's magnitude is one term, and its square is two. */
FUNCTION void list_moves(double value, LOCAL ls_limb_moves *of_size, LOCAL ls_limb_moves *of_square) {
    const double size = isnan(value) || isinf(value) ? 0 : fabs(value);
    const double factor = size < LS_HUGE_VALUE ? size : 0, square = factor * factor;
    of_size[0] = moves_of(size, (int)(BITS_OF_DOUBLE(value) >> 63));
    of_square[0] = moves_of(square, 2);
    of_square[1] = moves_of(fma(factor, factor, -square), 2);
}

FUNCTION int64 move_of_limb(int limb, LOCAL const ls_limb_moves *moves, int count) {
    int64 sum = 0;
    for (int k = 0; k < count; k++) {
        const int place = limb - moves[k].first;
        if (place >= 0 && place < 3) sum += moves[k].sign * (int64)moves[k].sizes[place];
    }
    return sum;
}

/* What a value that is not NaN gives to one of a bin's counts or extremes, the words that are not limbs. */
FUNCTION int64 part_of_word(int word, double value) {
    if (word >= LS_BIN_SUM_WORDS)
        return ls_flip_negatives((int64)BITS_OF_DOUBLE(word == LS_BIN_SUM_WORDS ? value : -value));
    if (isinf(value)) return word == LS_COUNT_WORD || word == LS_INFINITY_WORD + (value < 0);
    return word == LS_COUNT_WORD || (word == LS_HUGE_WORD && fabs(value) >= LS_HUGE_VALUE);
}

/* Fills partials [bins, slices, LS_BIN_WORDS] with exact statistics. A work-group takes one slice of one
 * bin's entries, in rounds. In a round each thread lists what one entry moves, and then gathers the moves
 * of one word of the bin, so nothing needs to be atomic. */
KERNEL(LS_COMPARE_THREADS) tally_slices(GLOBAL char *tables, GLOBAL char *wave) {
    SHARED double values[LS_COMPARE_THREADS];
    SHARED ls_limb_moves of_sizes[LS_COMPARE_THREADS], of_squares[2 * LS_COMPARE_THREADS];
    const ls_listed_bin bin = TABLE(const ls_listed_bin, bins)[GROUP / JOB->slices];
    const int64 entries = entry_count(tables, bin.label), stride = JOB->slices * LS_COMPARE_THREADS;
    const int word = THREAD, limb = word - LS_FIRST_LIMB_WORD;
    int64 total = word < LS_BIN_SUM_WORDS ? 0 : NO_EXTREME;

    for (int64 first = GROUP % JOB->slices * LS_COMPARE_THREADS; first < entries; first += stride) {
        const int count = (int)ls_min(entries - first, (int64)LS_COMPARE_THREADS);
        if (THREAD < count) {
            values[THREAD] = value_for(tables, wave, bin, first + THREAD);
            list_moves(values[THREAD], of_sizes + THREAD, of_squares + 2 * THREAD);
        }
        BARRIER();

        if (limb >= 0 && word < LS_BIN_SUM_WORDS) {
            const int is_size = limb < 2 * LS_ACCUMULATOR_LIMBS;
            total += move_of_limb(limb, is_size ? of_sizes : of_squares, is_size ? count : 2 * count);
        } else if (word < LS_BIN_WORDS) {
            for (int k = 0; k < count; k++)
                if (!isnan(values[k])) total = merged(word, total, part_of_word(word, values[k]));
        }
        BARRIER();
    }
    if (word < LS_BIN_WORDS) TABLE(int64, partials)[GROUP * LS_BIN_WORDS + word] = total;
}

/* Adds partials to totals [bins, LS_BIN_WORDS], which hold the earlier waves. A work-group takes one bin.
 * Each limb then carries its upper half into the next, which leaves room for any number of waves. */
KERNEL(LS_COMPARE_THREADS) merge_slices(GLOBAL char *tables) {
    SHARED int64 words[LS_COMPARE_THREADS];
    GLOBAL int64 *fault = TABLE(int64, totals), *totals = fault + 1 + GROUP * LS_BIN_WORDS;
    GLOBAL const int64 *partials = TABLE(const int64, partials) + GROUP * JOB->slices * LS_BIN_WORDS;
    const int word = THREAD, is_first = JOB->first_frame == 0;
    if (GROUP == 0 && THREAD == 0 && (is_first || JOB->fault < *fault)) *fault = JOB->fault;

    if (word < LS_BIN_WORDS) {
        int64 total = is_first ? partials[word] : merged(word, totals[word], partials[word]);
        for (int slice = 1; slice < JOB->slices; slice++)
            total = merged(word, total, partials[slice * LS_BIN_WORDS + word]);
        words[word] = total;
    }
    BARRIER();

    if (word >= LS_BIN_WORDS) return;
    int64 total = words[word];
    if (word >= LS_FIRST_LIMB_WORD && word < LS_BIN_SUM_WORDS) {
        const int limb = (word - LS_FIRST_LIMB_WORD) % LS_ACCUMULATOR_LIMBS;
        if (limb < LS_ACCUMULATOR_LIMBS - 1) total &= 0xffffffff;
        if (limb > 0) total += words[word - 1] >> 32;
    }
    totals[word] = total;
}
