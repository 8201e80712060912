#include "labels/check.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/log.h"
#include "data/meter.h"
#include "labels/advice.h"

enum {
    ATOMS = 12000,   /* that are looked at in one file */
    FULL_FILES = 3,  /* with more files than this, each gets fewer atoms */
    MOST_FILES = 48, /* with more than this, neighbouring files are bundled and judged as one */
};

static ls_status refuse(const char *path, const ls_verdict *verdict, const ls_label_claims *claims,
                        bool has_peers) {
    ls_text advice = {0};
    ls_advise(verdict, claims, &advice);
    const bool drops = verdict->drops[LS_ENERGY] || verdict->drops[LS_STRESS];
    ls_set_error("%.1000s: %s. If the labels are right, --trust-labels overrules this check. To %s%s, %s",
                 path, ls_text_string(&verdict->faults), drops ? "do without those" : "mend them",
                 has_peers ? ", correct that file, or if every file is like it" : "",
                 ls_text_string(&advice));
    ls_text_release(&advice);
    return LS_ERR_INPUT;
}

static ls_status examine(const ls_subset *frames, const ls_label_check *check, size_t atoms,
                         ls_label_claims *claims, ls_verdict *verdict) {
    ls_scope scope = {.atoms = atoms};
    memcpy(scope.uses, check->uses, sizeof scope.uses);
    *claims = check->claims;
    claims->stress_key = ls_dataset_key(frames->dataset, LS_STRESS);

    ls_evidence evidence;
    LS_CHECK(ls_gather_evidence(frames, scope, &evidence));
    *verdict = ls_judge(&evidence, claims);
    return LS_OK;
}

/* Judges `count` files as one, out of `total`. */
static ls_status check_as_one(const ls_subset *files, size_t count, size_t total, const ls_label_check *check,
                              size_t atoms, ls_label_findings *findings, double *stiffness) {
    ls_dataset *joined = NULL;
    if (count > 1) LS_CHECK(ls_dataset_join(files, count, &joined));
    const ls_subset frames = joined ? ls_dataset_whole(joined) : *files;
    const char *path = ls_dataset_path(frames.dataset);

    ls_label_claims claims;
    ls_verdict verdict = {0};
    ls_status status = examine(&frames, check, atoms, &claims, &verdict);
    if (verdict.faults.length) status = refuse(path, &verdict, &claims, count < total);

    if (verdict.other_unit && !*findings->unit_doubt) {
        snprintf(findings->unit_doubt, sizeof findings->unit_doubt,
                 "%.300s: the labels are not in %.32s, but probably in %s: %s", path, claims.energy_unit,
                 verdict.other_unit, ls_text_string(&verdict.unit_reason));
        findings->unit = ls_unit_size(LS_QUANTITY_ENERGY, verdict.other_unit);
    }

    *stiffness = verdict.stiffness;
    ls_verdict_release(&verdict);
    ls_dataset_destroy(joined);
    return status;
}

typedef struct {
    double stiffness;
    const ls_dataset *file;
} extreme;

/* Each file may agree with itself, but in a unit of its own. That shows in how stiff their bonds are. */
static ls_status check_one_unit(extreme softest, extreme stiffest, double unit) {
    const double ratio = stiffest.stiffness / softest.stiffness, least_ratio = 12;
    const bool are_plausible =
        softest.stiffness * unit > LS_SOFTEST && stiffest.stiffness * unit < LS_STIFFEST;
    if (!softest.file || ratio < least_ratio || are_plausible) return LS_OK;
    return ls_fail(LS_ERR_INPUT,
                   "%.1000s and %.1000s are in different units, since the bonds of the first are %.0f times "
                   "as stiff. Convert "
                   "one of the files, or if the labels are right, add --trust-labels",
                   ls_dataset_path(stiffest.file), ls_dataset_path(softest.file), ratio);
}

static ls_status check_each(const ls_subset *files, size_t count, const ls_label_check *check,
                            ls_label_findings *findings) {
    const double unit = ls_unit_size(LS_QUANTITY_ENERGY, check->claims.energy_unit);
    const size_t bundles = ls_min_size(count, MOST_FILES),
                 atoms = (size_t)ATOMS * FULL_FILES / ls_max_size(bundles, FULL_FILES);
    extreme softest = {INFINITY, NULL}, stiffest = {0, NULL};
    double stiffness = NAN;
    *findings = (ls_label_findings){.unit = unit};

    for (size_t bundle = 0; bundle < bundles; bundle++) {
        const size_t first = bundle * count / bundles, end = (bundle + 1) * count / bundles;
        LS_CHECK(ls_meter_report(
            (ls_meter){"checking labels of", ls_dataset_path(files->dataset), bundle, .total = bundles}));
        LS_CHECK(check_as_one(files + first, end - first, count, check, atoms, findings, &stiffness));
        if (stiffness < softest.stiffness) softest = (extreme){stiffness, files[first].dataset};
        if (stiffness > stiffest.stiffness) stiffest = (extreme){stiffness, files[first].dataset};
    }
    if (count < 2) return LS_OK;

    /* Files that are each too short to judge may be enough together. */
    LS_CHECK(check_one_unit(softest, stiffest, unit));
    return check_as_one(files, count, count, check, ATOMS, findings, &stiffness);
}

ls_status ls_check_labels(const ls_subset *files, size_t count, const ls_label_check *check,
                          ls_label_findings *findings) {
    ls_pool pool = {0};
    ls_status status = ls_cut_into(LS_PARTS, &files, &count, &pool);
    if (status == LS_OK) status = ls_cut_into(LS_SLICES, &files, &count, &pool);
    if (status == LS_OK) status = check_each(files, count, check, findings);
    ls_pool_release(&pool);
    return status;
}

static ls_label_check check_in_ev(const ls_mending *mending) {
    return (ls_label_check){
        .claims = {.mending = *mending, .energy_unit = "eV", .unit_source = LS_UNIT_ASSUMED},
        .uses = {true, true, true}};
}

/* Judges one file that is taken to be in eV, and gives the advice for any faults. */
static ls_status judge_alone(const ls_dataset *file, const ls_mending *mending, ls_verdict *verdict,
                             ls_text *advice) {
    const ls_label_check check = check_in_ev(mending);
    const ls_subset frames = ls_dataset_whole(file);
    ls_label_claims claims;
    LS_CHECK(examine(&frames, &check, ATOMS, &claims, verdict));
    ls_advise(verdict, &claims, advice);
    return LS_OK;
}

bool ls_blame_lengths(const ls_dataset *file, const ls_mending *mending) {
    char error[LS_ERROR_CAPACITY];
    snprintf(error, sizeof error, "%s", ls_last_error());
    ls_verdict verdict = {0};
    ls_text advice = {0};
    const bool is_to_blame =
        judge_alone(file, mending, &verdict, &advice) == LS_OK && verdict.has_other_lengths;

    if (is_to_blame)
        ls_set_error("%.1000s: %s. To mend them, %s", ls_dataset_path(file), ls_text_string(&verdict.faults),
                     ls_text_string(&advice));
    else
        ls_set_error("%s", error);
    ls_text_release(&advice);
    ls_verdict_release(&verdict);
    return is_to_blame;
}

/* A collection's parts may be at fault one by one, as a run would find. */
static ls_status warn_of_parts(const ls_dataset *collection, const ls_mending *mending) {
    const ls_label_check check = check_in_ev(mending);
    const ls_subset whole = ls_dataset_whole(collection);
    const ls_status status = ls_check_labels(&whole, 1, &check, &(ls_label_findings){0});
    if (status == LS_ERR_INPUT) ls_log(LS_LOG_WARNING, "%s", ls_last_error());
    return status == LS_ERR_INPUT ? LS_OK : status;
}

ls_status ls_warn_of_labels(const ls_dataset *file, const ls_mending *mending) {
    if (ls_dataset_file_count(file) > 1) return warn_of_parts(file, mending);

    ls_verdict verdict = {0};
    ls_text advice = {0};
    const ls_status status = judge_alone(file, mending, &verdict, &advice);
    if (verdict.faults.length)
        ls_log(LS_LOG_WARNING, "%s: %s. To train or test on it, %s", ls_dataset_path(file),
               ls_text_string(&verdict.faults), ls_text_string(&advice));

    ls_text_release(&advice);
    ls_verdict_release(&verdict);
    return status;
}
