/* A fit to both files' forces says how their energies should differ. What is left over is fitted by
 *
 *     energy - predicted = sum over atoms (shift[element] + offset[element] if the frame is the later file's)
 *
 * in generalised least squares, as in energy_slope.c. The fit is too crude to vouch for the gap between two
 * phases, so a refusal also takes frames that look alike and yet are apart. */
#include "labels/offsets.h"

#include <math.h>
#include <string.h>

#include "base/log.h"
#include "base/text.h"
#include "data/amend.h"
#include "data/meter.h"
#include "labels/force_model.h"

enum {
    ATOMS = 3000,    /* that are looked at on either side */
    FULL_FILES = 6,  /* with more files than this, each gets fewer atoms */
    MOST_FILES = 48, /* that a file is compared with, and that are checked */
};

typedef struct {
    ls_pool pool;
    ls_excerpt excerpt; /* frames with energies: those of the earlier files, and then the later one's */
    size_t earlier;
    ls_force_model model;
    size_t elements;
    int element_of[LS_ELEMENT_COUNT], column_of[LS_ELEMENT_COUNT];
    double *rests;     /* [frames]: energies less predictions, and in the end less the shifts too */
    double *row;       /* [2 elements] */
    ls_regression fit; /* of the shifts, and then the offsets */
} comparison;

/* An offset's column is this small, so that the ridge gives to the shifts what either could explain. */
static const double offset_scale = 0.01;

static const ls_frame *frame_of(const comparison *c, size_t k) {
    return &c->excerpt.frames[k].sample.frame;
}

static ls_status take_frames(comparison *c, const ls_subset sides[2], size_t atoms) {
    ls_excerpt chosen[2];
    for (size_t side = 0; side < 2; side++)
        LS_CHECK(ls_choose_frames(&sides[side], (ls_scope){atoms, {true, true}}, &c->pool, &chosen[side]));
    LS_CHECK(LS_POOL_ALLOC(&c->pool, c->excerpt.frames, chosen[0].count + chosen[1].count));

    for (size_t side = 0; side < 2; side++) {
        c->earlier = c->excerpt.count;
        for (const ls_chosen_frame *f = chosen[side].frames; f < chosen[side].frames + chosen[side].count;
             f++) {
            if (!f->sample.has[LS_ENERGY]) continue;
            c->excerpt.frames[c->excerpt.count++] = *f;
            c->excerpt.atoms += f->sample.frame.atom_count;
        }
    }
    return LS_OK;
}

/* Frames that the terms cannot describe are dropped, and the others' elements numbered. */
static void keep_described(comparison *c) {
    size_t count = 0, earlier = 0;
    bool is_present[LS_ELEMENT_COUNT] = {0};
    for (size_t k = 0; k < c->excerpt.count; k++) {
        if (!c->model.terms[k]) continue;
        for (size_t atom = 0; atom < frame_of(c, k)->atom_count; atom++)
            is_present[frame_of(c, k)->atomic_numbers[atom]] = true;
        earlier += k < c->earlier;
        c->excerpt.frames[count] = c->excerpt.frames[k];
        c->model.missed[count] = c->model.missed[k];
        c->model.terms[count++] = c->model.terms[k];
    }
    c->excerpt.count = count;
    c->earlier = earlier;

    for (int element = 0; element < LS_ELEMENT_COUNT; element++) {
        c->column_of[element] = (int)c->elements;
        if (is_present[element]) c->element_of[c->elements++] = element;
    }
}

/* Sets and returns c->row: the frame's count of each element times `shift`, and then the same counts times
 * `offset`. */
static const double *row_of(const comparison *c, size_t k, double shift, double offset) {
    memset(c->row, 0, 2 * c->elements * sizeof *c->row);
    for (size_t atom = 0; atom < frame_of(c, k)->atom_count; atom++) {
        const size_t column = (size_t)c->column_of[frame_of(c, k)->atomic_numbers[atom]];
        c->row[column] += shift;
        c->row[c->elements + column] += offset * offset_scale;
    }
    return c->row;
}

/* Subtracts the predictions from the energies, and then a first fit of the elements' own energies. Those
 * may be a million times the offsets, and would swamp the fit that follows. */
static ls_status remove_own_energies(comparison *c) {
    for (size_t k = 0; k < c->excerpt.count; k++)
        c->rests[k] =
            c->excerpt.frames[k].sample.energy - ls_regression_predict(&c->model.fit, c->model.terms[k]);

    ls_regression shifts;
    LS_CHECK(ls_regression_start(&shifts, c->elements, &c->pool));
    for (size_t k = 0; k < c->excerpt.count; k++)
        ls_regression_add(&shifts, row_of(c, k, 1, 0), c->rests[k], 1);
    ls_regression_solve(&shifts, 1e-12);
    for (size_t k = 0; k < c->excerpt.count; k++)
        c->rests[k] -= ls_regression_predict(&shifts, row_of(c, k, 1, 0));
    return LS_OK;
}

/* The Cholesky factor of the covariance of the predictions' errors. With no forces all frames count alike. */
static ls_status factorise_errors(comparison *c, double **factor) {
    const size_t count = c->excerpt.count, size = c->model.basis.size;
    const bool has_forces = c->model.fit.rows > 0;
    double *doubts;
    LS_CHECK(LS_POOL_ALLOC(&c->pool, doubts, count * size));
    LS_CHECK(LS_POOL_ALLOC(&c->pool, *factor, count * count));

    for (size_t k = 0; k < count; k++) {
        ls_regression_doubt_vector(&c->model.fit, c->model.terms[k], doubts + k * size);
        for (size_t j = 0; j <= k; j++)
            (*factor)[k * count + j] =
                LS_SHARE_OF_DOUBT * LS_SHARE_OF_DOUBT * ls_dot(doubts + k * size, doubts + j * size, size);

        /* The second part keeps the matrix positive through rounding. */
        double *own = &(*factor)[k * count + k];
        *own += (has_forces ? c->model.missed[k] : (double)frame_of(c, k)->atom_count) + 1e-10 * *own;
    }
    ls_cholesky(*factor, count, 0);
    return LS_OK;
}

static ls_status fit_offsets(comparison *c) {
    const size_t count = c->excerpt.count, size = 2 * c->elements;
    double *factor, *columns; /* [size + 1, count]: the last is the target */
    LS_CHECK(factorise_errors(c, &factor));
    LS_CHECK(LS_POOL_ALLOC(&c->pool, columns, (size + 1) * count));

    for (size_t k = 0; k < count; k++) {
        const double *row = row_of(c, k, 1, k >= c->earlier);
        for (size_t j = 0; j <= size; j++)
            columns[j * count + k] = j < size ? row[j] : c->rests[k];
    }
    for (size_t j = 0; j <= size; j++)
        ls_substitute(factor, count, columns + j * count, columns + j * count, count);

    LS_CHECK(ls_regression_start(&c->fit, size, &c->pool));
    for (size_t k = 0; k < count; k++) {
        for (size_t j = 0; j < size; j++)
            c->row[j] = columns[j * count + k];
        ls_regression_add(&c->fit, c->row, columns[size * count + k], 1);
    }
    ls_regression_solve(&c->fit, 1e-10);

    for (size_t k = 0; k < count; k++)
        c->rests[k] -= ls_regression_predict(&c->fit, row_of(c, k, 1, 0));
    return LS_OK;
}

/* Leaves c->fit empty unless both sides have energies. */
static ls_status compare(comparison *c, const ls_subset *files, size_t later, size_t atoms) {
    const size_t count = ls_min_size(later, MOST_FILES);
    ls_dataset *joined = NULL;
    if (count > 1) LS_CHECK(ls_dataset_join(files, count, &joined));
    const ls_status status =
        take_frames(c, (ls_subset[]){joined ? ls_dataset_whole(joined) : *files, files[later]}, atoms);
    ls_dataset_destroy(joined);
    LS_CHECK(status);

    LS_CHECK(ls_fit_forces(&c->excerpt, &c->pool, &c->model));
    if (!ls_follows_labels(&c->model)) {
        ls_regression_forget_targets(&c->model.fit);
        ls_regression_solve(&c->model.fit, 0);
    }

    keep_described(c);
    if (c->earlier == 0 || c->earlier == c->excerpt.count) return LS_OK;
    LS_CHECK(LS_POOL_ALLOC(&c->pool, c->rests, c->excerpt.count));
    LS_CHECK(LS_POOL_ALLOC(&c->pool, c->row, 2 * c->elements));
    LS_CHECK(remove_own_energies(c));
    return fit_offsets(c);
}

/* How unlike two frames are, from 0 to 1, by their numbers of neighbours at each distance. */
static double unlikeness(const comparison *c, size_t a, size_t b) {
    const double *x = c->model.terms[a], *y = c->model.terms[b];
    const double x_atoms = (double)frame_of(c, a)->atom_count, y_atoms = (double)frame_of(c, b)->atom_count;
    double apart = 0, total = 0;
    for (size_t term = 0; term < c->model.basis.pair_terms; term++) {
        apart += fabs(x[term] / x_atoms - y[term] / y_atoms);
        total += fabs(x[term] / x_atoms) + fabs(y[term] / y_atoms);
    }
    return total > 0 ? apart / total : 1;
}

typedef struct {
    double unlikeness, gap; /* the second is in energy per atom, beyond what the forces explain */
} match;

/* The frame most like frame k, among those from `first` to `end`. */
static match match_of(const comparison *c, size_t k, size_t first, size_t end) {
    match best = {INFINITY, NAN};
    for (size_t other = first; other < end; other++) {
        const double own = other == k ? INFINITY : unlikeness(c, k, other);
        if (own < best.unlikeness)
            best = (match){own, c->rests[k] / (double)frame_of(c, k)->atom_count -
                                    c->rests[other] / (double)frame_of(c, other)->atom_count};
    }
    return best;
}

/* The median unlikeness and gap of the matches within one side. `values` is scratch memory. */
static match usual_match(const comparison *c, double *values) {
    const size_t total = c->excerpt.count;
    size_t count = 0;
    for (size_t k = 0; k < total; k++) {
        const match m = k < c->earlier ? match_of(c, k, 0, c->earlier) : match_of(c, k, c->earlier, total);
        values[count] = m.unlikeness;
        values[total + count] = fabs(m.gap);
        count += !isnan(m.gap);
    }
    return (match){ls_quantile(values, count, 0.5), ls_quantile(values + total, count, 0.5)};
}

/* The frames of a varied file are all unlike each other. A frame that is no more unlike than that belongs
 * among them. */
static bool is_alike(match m, match usual) {
    return m.unlikeness < fmax(usual.unlikeness, fmin(fmax(2 * usual.unlikeness, 0.02), 0.15));
}

/* Finds the offset per atom, or NaN unless it is decisive. An offset below `least` does little harm, and
 * no two states of matter are as far apart as `beyond_matter`. */
static ls_status find_offset(comparison *c, double unit, double *offset) {
    const double least = unit > 0 ? 0.05 / unit : 0, beyond_matter = unit > 0 ? 12 / unit : INFINITY;
    double *values;
    LS_CHECK(LS_POOL_ALLOC(&c->pool, values, 2 * c->excerpt.count));
    const match usual = usual_match(c, values);

    size_t witnesses = 0, apart = 0;
    for (size_t k = c->earlier; k < c->excerpt.count; k++) {
        const double atoms = (double)frame_of(c, k)->atom_count, *row = row_of(c, k, 0, 1 / atoms);
        const double fitted = ls_regression_predict(&c->fit, row);
        const double error = ls_regression_doubt(&c->fit, row) / sqrt((double)c->excerpt.count);

        const match m = match_of(c, k, 0, c->earlier);
        const bool is_beyond = fabs(fitted) > fmax(beyond_matter, 10 * error);
        if (!is_beyond && !is_alike(m, usual)) continue;

        /* With no forces, the fit knows nothing of how hot a frame is, and only the match can tell. */
        const bool is_sure = c->model.fit.rows > 0 && fabs(fitted) > fmax(2 * least, 10 * error);
        const bool is_seen =
            fabs(fitted) > fmax(least, 6 * error) && m.gap / fitted > 0.5 && fabs(m.gap) > 5 * usual.gap;
        witnesses++;
        if (is_beyond || is_sure || is_seen) values[apart++] = fitted;
    }

    *offset = apart >= 3 && 2 * apart > witnesses ? ls_quantile(values, apart, 0.5) : NAN;
    return LS_OK;
}

static size_t atoms_for(size_t files) {
    return (size_t)ATOMS * FULL_FILES / ls_min_size(ls_max_size(files - 1, FULL_FILES), MOST_FILES);
}

static ls_status check_offsets(const ls_subset *files, size_t count, double unit, const char *way_on) {
    for (size_t later = 1; later < count; later += ls_divide_up(count - 1, MOST_FILES)) {
        comparison c = {0};
        double offset = NAN;
        ls_status status = compare(&c, files, later, atoms_for(count));
        if (status == LS_OK && c.fit.rows) status = find_offset(&c, unit, &offset);
        ls_pool_release(&c.pool);
        LS_CHECK(status);
        if (isnan(offset)) continue;

        return ls_fail(
            LS_ERR_INPUT,
            "%.1000s: the energies are %.*f%s an atom %s those of like frames in %.1000s%s, as if "
            "from another code or "
            "other settings. If the labels are right, --trust-labels overrules this check. %s --shift-files",
            ls_dataset_path(files[later].dataset), unit > 1 ? 4 : 2, fabs(offset), unit == 1 ? " eV" : "",
            offset > 0 ? "above" : "below", ls_dataset_path(files->dataset),
            later > 1 ? " and the files after it" : "", way_on);
    }
    return LS_OK;
}

ls_status ls_check_file_offsets(const ls_subset *files, size_t count, double unit, bool are_shifted) {
    ls_pool pool = {0};
    ls_status status;
    LS_TRY(ls_cut_into(LS_PARTS, &files, &count, &pool));
    if (!are_shifted) LS_TRY(check_offsets(files, count, unit, "To give each file its own shifts, add"));

    /* A part has one set of shifts. */
    for (size_t part = 0; part < count; part++) {
        const ls_subset *slices = &files[part];
        size_t slice_count = 1;
        LS_TRY(ls_cut_into(LS_SLICES, &slices, &slice_count, &pool));
        LS_TRY(check_offsets(slices, slice_count, unit,
                             "Otherwise put the files of each kind in a folder of their own, and add"));
    }
done:
    ls_pool_release(&pool);
    return status;
}

static ls_status shift_file(const comparison *c, ls_dataset *file) {
    double offsets[LS_ELEMENT_COUNT] = {0};
    ls_text list = {0};
    for (size_t column = 0; column < c->elements; column++) {
        const int element = c->element_of[column];
        offsets[element] = offset_scale * c->fit.coefficients[c->elements + column];
        if (offsets[element] != 0)
            ls_text_printf(&list, "%s%s %.6g", list.length ? ", " : "", ls_element_symbol(element),
                           offsets[element]);
    }
    ls_log(LS_LOG_NOTICE, "%s: lowering the energies by these shifts for each atom: %s",
           ls_dataset_path(file), ls_text_string(&list));
    ls_text_release(&list);
    return ls_dataset_lower_energies(file, offsets);
}

static ls_status shift_later(ls_dataset *const *files, size_t count) {
    ls_subset *wholes;
    LS_CHECK(LS_ALLOC(wholes, count));
    for (size_t k = 0; k < count; k++)
        wholes[k] = ls_dataset_whole(files[k]);

    ls_status status = LS_OK;
    for (size_t later = 1; later < count && status == LS_OK; later++) {
        comparison c = {0};
        status = ls_meter_report((ls_meter){"shifting", ls_dataset_path(*files), later, .total = count});
        if (status == LS_OK) status = compare(&c, wholes, later, ATOMS);
        if (status == LS_OK && c.fit.rows) status = shift_file(&c, files[later]);
        ls_pool_release(&c.pool);
    }
    free(wholes);
    return status;
}

ls_status ls_shift_files(ls_dataset *const *files, size_t count) {
    ls_dataset **parts;
    size_t total = 0;
    for (size_t k = 0; k < count; k++)
        total += ls_dataset_part_count(files[k]);
    LS_CHECK(LS_ALLOC(parts, total)); // NOLINT(bugprone-sizeof-expression): an array of pointers
    for (size_t k = 0, next = 0; k < count; k++)
        for (size_t part = 0; part < ls_dataset_part_count(files[k]); part++)
            parts[next++] = ls_dataset_part(files[k], part);

    const ls_status status = shift_later(parts, total);
    free(parts);
    return status;
}
