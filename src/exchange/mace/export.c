#include "exchange/mace/export.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/variable.h"
#include "exchange/mace/modules.h"
#include "exchange/torch/write.h"
#include "potential/file/description.h"
#include "potential/file/model_file.h"
#include "potential/networks/mace/monomials.h"
#include "potential/retype.h"
#include "rebuild.py.h"

enum { RESULT_FILENO = 3 }; /* as in rebuild.py */

static bool are_alike(const ls_per_type *given) {
    for (size_t type = 1; type < given->count; type++)
        if (given->values[type] != given->values[0]) return false;
    return true;
}

static bool has_a_type_for_each_element(const ls_model_spec *spec) {
    size_t elements = 0;
    for (size_t element = 0; element < LS_ELEMENT_COUNT; element++)
        elements += spec->type_of_element[element] != LS_NO_TYPE;
    for (size_t type = 0; type < spec->type_count; type++)
        if (spec->type_of_element[ls_model_spec_element(spec, type)] != (int)type) return false;
    return elements == spec->type_count;
}

/* What the model has and mace-torch lacks, or NULL. */
static const char *obstacle(const ls_model *model) {
    const ls_model_spec *spec = ls_model_get_spec(model);
    if (ls_model_member_count(model) > 1) return "committees in one file";
    if (!has_a_type_for_each_element(spec)) return "types that are not one element each";
    if (spec->has_pair_cutoffs) return "per_edge_type_cutoff";
    if (!are_alike(&spec->scales)) return "per_type_energy_scales that differ by type";
    if (!are_alike(&spec->avg_num_neighbors)) return "avg_num_neighbors that differs by type";
    if (spec->polynomial_cutoff_p != (int)spec->polynomial_cutoff_p) return "fractional polynomial_cutoff_p";

    const ls_zbl_spec *zbl = &spec->zbl;
    if (zbl->units == LS_ZBL_NONE) return NULL;
    if (zbl->kind != LS_ZBL_OF_MACE || zbl->units != LS_ZBL_METAL) return "other ZBL than its own, in eV";
    return zbl->polynomial_cutoff_p != (int)zbl->polynomial_cutoff_p ? "fractional polynomial_cutoff_p"
                                                                     : NULL;
}

/* Gives one of our tensors MACE's name. A U matrix also gets all its axes back. */
static ls_status translate(const ls_mace_spec *mace, ls_pool *pool, const ls_named_array *ours,
                           ls_named_array *theirs) {
    static const char CONTRACTION[] = ".contractions.", MATRIX[] = ".U_matrix_";
    *theirs = *ours;
    theirs->name += strlen(LS_MACE_PREFIX);
    const char *degree = strstr(ours->name, CONTRACTION), *order = strstr(ours->name, MATRIX);
    if (!degree || !order) return LS_OK;
    return ls_mace_spread(mace->l_max, strtoul(degree + strlen(CONTRACTION), NULL, 10),
                          strtoul(order + strlen(MATRIX), NULL, 10), ours, pool, theirs);
}

static json_t *make_settings(const ls_model_spec *spec) {
    json_t *elements = json_array(), *shifts = json_array();
    for (size_t type = 0; type < spec->type_count; type++) {
        json_array_append_new(elements, json_integer(ls_model_spec_element(spec, type)));
        json_array_append_new(shifts,
                              json_real(spec->shifts.count ? ls_per_type_get(&spec->shifts, type) : 0));
    }
    // clang-format off
    return json_pack("{so so so sf sf}",
        "model", ls_describe(spec),
        "atomic_numbers", elements,
        "shifts", shifts,
        "scale", spec->scales.count ? spec->scales.values[0] : 1.0,
        "avg_num_neighbors", spec->avg_num_neighbors.values[0]);
    // clang-format on
}

/* Writes what rebuild.py reads: the settings and the tensors, as a file of torch's. */
static ls_status write_request(const ls_model *model, FILE *stream) {
    size_t parameter_count, constant_count;
    const ls_named_array *parameters = ls_model_parameters(model, &parameter_count),
                         *constants = ls_model_constants(model, &constant_count);
    const size_t count = parameter_count + constant_count;

    ls_status status;
    ls_pool pool = {0};
    ls_named_array *tensors;
    json_t *settings = make_settings(ls_model_get_spec(model));
    if (!settings) LS_TRY(ls_fail(LS_ERR_MEMORY, "the model could not be described"));
    LS_TRY(LS_POOL_ALLOC(&pool, tensors, count));
    for (size_t i = 0; i < count; i++)
        LS_TRY(translate(&ls_model_get_spec(model)->mace, &pool,
                         i < parameter_count ? &parameters[i] : &constants[i - parameter_count],
                         &tensors[i]));

    char path[32];
    snprintf(path, sizeof path, "/dev/fd/%d", fileno(stream));
    status = ls_torch_write(path, settings, tensors, count);
done:
    json_decref(settings);
    ls_pool_release(&pool);
    return status;
}

/* Fails with the last line of Python's messages, since a traceback ends with the cause. */
static ls_status fail_with_last_line(const char *python, FILE *messages) {
    char line[512] = "it gave no reason";
    rewind(messages);
    while (fgets(line, sizeof line, messages))
        line[strcspn(line, "\n")] = '\0';
    return ls_fail(LS_ERR_INPUT,
                   "mace-torch must build the file, and failed in %s: %s. Install mace-torch there, or name "
                   "another Python in LS_PYTHON",
                   python, line);
}

static ls_status run_python(FILE *request, FILE *result, FILE *messages) {
    const char *named = ls_variable("LS_PYTHON"), *python = named ? named : "python3";
    char *const words[] = {(char *)python, "-c", (char *)rebuild_py, NULL};

    posix_spawn_file_actions_t streams;
    posix_spawn_file_actions_init(&streams);
    posix_spawn_file_actions_adddup2(&streams, fileno(request), STDIN_FILENO);
    posix_spawn_file_actions_addopen(&streams, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    posix_spawn_file_actions_adddup2(&streams, fileno(messages), STDERR_FILENO);
    posix_spawn_file_actions_adddup2(&streams, fileno(result), RESULT_FILENO);

    pid_t child;
    rewind(request);
    const int error = posix_spawnp(&child, python, &streams, NULL, words, environ);
    posix_spawn_file_actions_destroy(&streams);
    if (error)
        return ls_fail(LS_ERR_INPUT,
                       "mace-torch must build the file, and %s cannot be run: %s. Name a Python that "
                       "has that package in LS_PYTHON",
                       python, strerror(error));

    int outcome = -1;
    while (waitpid(child, &outcome, 0) < 0 && errno == EINTR)
        continue;
    return outcome == 0 ? LS_OK : fail_with_last_line(python, messages);
}

ls_status ls_mace_export(const ls_model *model, const char *path) {
    const char *lacking = obstacle(model);
    if (lacking)
        return ls_fail(LS_ERR_INPUT, "mace-torch has no %s, so this model cannot be exported", lacking);

    ls_status status;
    ls_draft draft = {0};
    ls_model *whole = NULL; /* for a model that was cut down, whose fan-ins count types that it lacks */
    FILE *request = tmpfile(), *messages = tmpfile();
    if (!request || !messages)
        LS_TRY(ls_fail(LS_ERR_IO, "cannot make a temporary file: %s", strerror(errno)));

    if (ls_model_get_spec(model)->fan_in_types) LS_TRY(ls_model_rejoin(model, model, &whole));
    LS_TRY(write_request(whole ? whole : model, request));
    LS_TRY(ls_draft_open(path, &draft));
    status = run_python(request, draft.stream, messages);
done:
    ls_model_destroy(whole);
    if (request) fclose(request);
    if (messages) fclose(messages);
    return ls_draft_close(&draft, status);
}
